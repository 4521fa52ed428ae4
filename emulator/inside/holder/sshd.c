/* Starts OpenSSH's server as inetd would, so that an instance that nobody logs in to runs none. */
#include "emulator/inside/holder/login.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/inside/holder/folders.h"
#include "emulator/inside/protocol/holder.h"
#include "fabric-model/base/text.h"

#define SSHD "/usr/sbin/sshd"
#define CONFIG LOGIN_FILES "/sshd_config"
#define HOST_KEY LOGIN_FILES "/host_key"
#define LOG "/var/log/auth.log"

const char *sshd_absence(void)
{
    return access(SSHD, X_OK) != 0 ? "there is no " SSHD "; install openssh-server, and restart the instance"
                                   : "it was given no ssh key";
}

/* On a node other users' folders seem to be nobody's, which StrictModes would refuse. */
static void write_config(void)
{
    struct text config = {0};
    text_print(&config, "HostKey %s\n", HOST_KEY);
    text_print(&config, "AuthorizedKeysFile %s/%%u .ssh/authorized_keys\n", LOGIN_KEYS);
    text_print(&config, "AuthenticationMethods publickey\nPasswordAuthentication no\n"
                        "KbdInteractiveAuthentication no\nStrictModes no\nPrintMotd no\nPrintLastLog no\n"
                        "AcceptEnv LANG LC_*\nSubsystem sftp internal-sftp\n");
    text_print(&config, "SetEnv %s=1", LOGIN_VARIABLE);
    for (char **variable = environ; *variable != NULL; variable++)
        if (strpbrk(*variable, "\"\\\n") == NULL)
            text_print(&config, " \"%s\"", *variable);
    text_print(&config, "\n");
    must(!config.failed, "hold " CONFIG);
    file_write(CONFIG, config.bytes, config.length);
    text_free(&config);
}

static void make_host_key(void)
{
    const pid_t child = fork();
    if (child == 0) {
        execlp("ssh-keygen", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", HOST_KEY, (char *)NULL);
        die("run ssh-keygen");
    }
    waitpid(child, NULL, 0);
}

_Noreturn static void serve(const struct agent *agent, int listener)
{
    must(dup2(listener, STDIN_FILENO) >= 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0, "keep port 22");
    clearenv();
    variable_join("PATH", "/usr/local/bin:/usr/bin:/bin", agent->setup.own_folder);
    agent->enter(agent, "/");
    write_config();
    for (;;) {
        const int client = accept4(STDIN_FILENO, NULL, NULL, SOCK_CLOEXEC);
        if (client < 0)
            continue;
        if (access(HOST_KEY, F_OK) != 0)
            make_host_key();
        (void)signal(SIGCHLD, SIG_IGN);
        if (fork() == 0) {
            (void)signal(SIGCHLD, SIG_DFL);
            must(setsid() >= 0 && dup2(client, STDIN_FILENO) >= 0 && dup2(client, STDOUT_FILENO) >= 0,
                 "hand over a connection");
            execl(SSHD, SSHD, "-i", "-f", CONFIG, "-E", LOG, (char *)NULL);
            die("run " SSHD);
        }
        close(client);
    }
}

void sshd_start(const struct agent *agent)
{
    if (access(SSHD, X_OK) != 0)
        return;
    /* ssh refuses to start if a file there seems to be nobody's. */
    mount_new("tmpfs", "/etc/ssh/ssh_config.d", "mode=755");
    /* Root's sshd needs a folder there, and would record its sessions as the host's. */
    if (geteuid() == 0) {
        open_up("/run", "utmp");
        make_folders("/run/sshd");
    }
    const struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(SSH_PORT)};
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    must(listener >= 0 && setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
             bind(listener, (const struct sockaddr *)&any, sizeof any) == 0 &&
             listen(listener, SOMAXCONN) == 0,
         "listen on port 22");
    const pid_t child = fork();
    must(child >= 0, "start a process");
    if (child == 0)
        serve(agent, listener);
    close(listener);
}
