railyard_dropin(ibumad SOVERSION 3 MAP libibumad.map)
