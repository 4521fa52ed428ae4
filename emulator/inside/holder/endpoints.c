/* Where an instance's programs find their cloud. The node listens, and the emulator answers. */
#include "emulator/inside/holder/holder.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fabric-model/base/text.h"

/* Where Debian and Ubuntu keep the authorities that programs trust. */
#define BUNDLE "/etc/ssl/certs/ca-certificates.crt"
#define OWN_BUNDLE NODE_SOFTWARE "/ca-certificates.crt"

/* A machine with no such bundle is left as it is, and its programs refuse the cloud's certificate. */
static void trust(const char *authority)
{
    const int source = open(BUNDLE, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return;
    struct text bundle = {0};
    char bytes[16384];
    for (ssize_t got; (got = read(source, bytes, sizeof bytes)) > 0;)
        text_append(&bundle, bytes, (size_t)got);
    close(source);
    if (strstr(text_string(&bundle), authority) == NULL)
        text_print(&bundle, "\n%s", authority);
    must(!bundle.failed, "hold " BUNDLE);
    if (folders_are_private) {
        file_replace(BUNDLE, bundle.bytes);
    } else {
        file_write(OWN_BUNDLE, bundle.bytes, bundle.length);
        must(bind_over(OWN_BUNDLE, BUNDLE), "mount over " BUNDLE);
    }
    text_free(&bundle);
}

void endpoints_open(const struct agent_setup *setup, int acceptor)
{
    for (uint32_t i = 0; i < MAX_ENDPOINTS; i++) {
        const struct node_endpoint *endpoint = &setup->cloud.endpoints[i];
        if (endpoint->port == 0)
            continue;
        const struct sockaddr_in address = {
            .sin_family = AF_INET, .sin_port = htons(endpoint->port), .sin_addr = {htonl(endpoint->address)}};
        const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        /* The bind() of hooks.c then lets a program have the same port on every other address. */
        must(listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) == 0 &&
                 bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
                 listen(listener, SOMAXCONN) == 0,
             "listen on port %u", endpoint->port);
        forwarder_hand_over(acceptor, HOLDER_FIRST_ENDPOINT + i, listener);
    }
    if (setup->cloud.authority[0] != '\0')
        trust(setup->cloud.authority);
}
