# libmlx5.so.1, for the programs that link it or look for it.

railyard_symbols()
railyard_dropin(mlx5 SOVERSION 1)
