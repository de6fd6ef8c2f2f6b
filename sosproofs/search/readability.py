def simplified(interior, deadline):
    return interior
