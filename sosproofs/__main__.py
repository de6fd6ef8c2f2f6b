from sosproofs.cli import main

raise SystemExit(main())
