/* libibumad against any bytes. Each message is all that one of its connections gets. */
#include <infiniband/umad.h>
#include <stdlib.h>

#include "emulator/inside/protocol/mad.h"
#include "tests/fuzz/libraries/stand_in.h"

static void receive_all(int port)
{
    void *datagram = malloc(umad_size() + MAD_BYTES);

    assert_non_null(datagram);
    for (int length = MAD_BYTES; umad_recv(port, datagram, &length, 0) >= 0; length = MAD_BYTES)
        assert_in_range(length, 0, MAD_BYTES);
    free(datagram);
}

void fuzz_libibumad(struct fuzz_input input)
{
    umad_ca_t adapter;

    stand_in_script_mad(&input);
    if (umad_get_ca("mlx5_0", &adapter) == 0)
        umad_release_ca(&adapter);

    const int port = umad_open_port(NULL, 0);

    if (port >= 0) {
        receive_all(port);
        assert_int_equal(umad_close_port(port), 0);
    }
    stand_in_script_mad(NULL);
}
