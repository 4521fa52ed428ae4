#include "cli/ssh_options.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

/* The flags and keywords are those of ssh(1) and ssh_config(5). */
#define FLAGS_WITH_VALUE "BbcDEeFIiJLlmOoPpQRSWw"
#define CONNECTION_FLAGS "246aBbCcEeFIiKkmPpqSvxy"
#define SEPARATORS " \t="

static const struct unsupported {
    const char *flags;
    const char *keyword; /* for -o, where "no" and "none" are accepted; may be NULL */
    const char *meaning;
} unsupported[] = {
    {"L", "LocalForward", "port forwarding"},
    {"R", "RemoteForward", "port forwarding"},
    {"D", "DynamicForward", "port forwarding"},
    {"g", "GatewayPorts", "port forwarding"},
    {"W", NULL, "forwarding of standard input to a port"},
    {"w", "Tunnel", "a tunnel"},
    {"XY", "ForwardX11", "X11 forwarding"},
    {"A", "ForwardAgent", "agent forwarding"},
    {"J", "ProxyJump", "a jump host"},
    {"", "ProxyCommand", "a proxy"},
    {"f", "ForkAfterAuthentication", "going into the background"},
    {"N", NULL, "a session without a command"},
    {"s", NULL, "a subsystem"},
    {"MO", NULL, "a master connection"},
    {"GQ", NULL, "a report of ssh's configuration"},
    {"", "HostName", "another name for the node"},
    {"", "LocalCommand", "a command on this machine"},
    {"", "RemoteCommand", "a command in an option"},
    {"", "SetEnv", "a variable in an option"},
};

/* Each stands for the keywords that start with it. */
static const char *const connection_keywords[] = {
    "AddKeysToAgent",
    "AddressFamily",
    "BatchMode",
    "Bind",
    "Canonical",
    "CASignatureAlgorithms",
    "CertificateFile",
    "ChallengeResponse",
    "CheckHostIP",
    "Cipher",
    "ClearAllForwardings",
    "Compression",
    "Connect",
    "Control",
    "EnableEscapeCommandline",
    "EnableSSHKeysign",
    "EscapeChar",
    "ExitOnForwardFailure",
    "FingerprintHash",
    "ForwardX11T",
    "GlobalKnownHostsFile",
    "GSSAPI",
    "HashKnownHosts",
    "Hostbased",
    "HostKey",
    "Identit",
    "IPQoS",
    "KbdInteractive",
    "KexAlgorithms",
    "KnownHostsCommand",
    "Log",
    "MACs",
    "NoHostAuthenticationForLocalhost",
    "NumberOfPasswordPrompts",
    "PasswordAuthentication",
    "PermitLocalCommand",
    "PKCS11Provider",
    "Port",
    "PreferredAuthentications",
    "Protocol",
    "Pubkey",
    "RekeyLimit",
    "SendEnv",
    "ServerAlive",
    "StrictHostKeyChecking",
    "TCPKeepAlive",
    "UpdateHostKeys",
    "UserKnownHostsFile",
    "VerifyHostKeyDNS",
    "VisualHostKey",
};

static bool check_user(const char *name, size_t length, struct error *error)
{
    const struct passwd *account = getpwuid(geteuid());
    const char *own = account ? account->pw_name : getenv("USER");
    if (own && strlen(own) == length && strncmp(own, name, length) == 0)
        return true;
    return error_set(error, ERROR_INPUT, "rsh cannot log in as \"%.*s\": programs on a node run as you, %s",
                     (int32_t)length, name, own ? own : "who have no name here");
}

static bool refuse(const char *prefix, const char *name, const struct unsupported *row, struct error *error)
{
    return error_set(error, ERROR_INPUT, "ssh's %s%s asks for %s, which rsh does not offer", prefix, name,
                     row->meaning);
}

static bool is_off(const char *value)
{
    return strcasecmp(value, "no") == 0 || strcasecmp(value, "false") == 0 || strcasecmp(value, "none") == 0;
}

static bool read_request_tty(struct ssh_options *options, const char *value, struct error *error)
{
    options->terminal_chosen = strcasecmp(value, "auto") != 0;
    if (strcasecmp(value, "force") == 0)
        options->request.terminal = EXEC_TERMINAL;
    else if (strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0)
        options->request.terminal = EXEC_TERMINAL_IF_FREE;
    else if (is_off(value) || !options->terminal_chosen)
        options->request.terminal = EXEC_PIPES;
    else
        return error_set(error, ERROR_INPUT, "-o RequestTTY takes yes, no, force or auto, not \"%s\"", value);
    return true;
}

/* "Keyword=value" or "Keyword value", in any case. */
static bool read_keyword(struct ssh_options *options, const char *setting, struct error *error)
{
    char keyword[64];
    setting += strspn(setting, SEPARATORS);
    const size_t length = strcspn(setting, SEPARATORS);
    const char *value = setting + length + strspn(setting + length, SEPARATORS);
    (void)snprintf(keyword, sizeof keyword, "%.*s", (int32_t)length, setting);
    if (!*value)
        return error_set(error, ERROR_INPUT, "-o %s needs a value: -o KEYWORD=VALUE", keyword);
    if (strcasecmp(keyword, "User") == 0)
        return check_user(value, strlen(value), error);
    if (strcasecmp(keyword, "RequestTTY") == 0)
        return read_request_tty(options, value, error);
    if (strcasecmp(keyword, "StdinNull") == 0) {
        options->request.no_input = !is_off(value);
        return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(unsupported); i++)
        if (unsupported[i].keyword && strcasecmp(keyword, unsupported[i].keyword) == 0)
            return is_off(value) || refuse("-o ", keyword, &unsupported[i], error);
    for (size_t i = 0; i < ARRAY_LENGTH(connection_keywords); i++)
        if (strncasecmp(keyword, connection_keywords[i], strlen(connection_keywords[i])) == 0)
            return true;
    return error_set(error, ERROR_INPUT, "rsh has no option -o %s", keyword);
}

static bool read_flag(struct ssh_options *options, char flag, const char *value, struct error *error)
{
    struct exec_request *request = &options->request;
    switch (flag) {
    case 'l':
        return check_user(value, strlen(value), error);
    case 'o':
        return read_keyword(options, value, error);
    case 't':
        return read_request_tty(options, request->terminal == EXEC_PIPES ? "yes" : "force", error);
    case 'T':
        return read_request_tty(options, "no", error);
    case 'n':
        request->no_input = true;
        return true;
    case 'h':
        options->wants_help = true;
        return true;
    case 'V':
        options->wants_version = true;
        return true;
    default:
        break;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(unsupported); i++)
        if (strchr(unsupported[i].flags, flag))
            return refuse("-", (const char[]){flag, '\0'}, &unsupported[i], error);
    return strchr(CONNECTION_FLAGS, flag) || error_set(error, ERROR_INPUT, "rsh has no option -%c", flag);
}

/* Flags may share a dash, and a value may follow its flag at once. Leaves `cursor` on the last word used. */
static bool read_flags(struct ssh_options *options, char *const **cursor, struct error *error)
{
    if (strcmp(**cursor, "--help") == 0)
        return read_flag(options, 'h', "", error);
    if ((**cursor)[1] == '-')
        return error_set(error, ERROR_INPUT, "rsh has no option %s", **cursor);
    for (const char *flag = **cursor + 1; *flag; flag++) {
        if (strchr(FLAGS_WITH_VALUE, *flag)) {
            const char *value = flag[1] ? flag + 1 : *++*cursor;
            return value ? read_flag(options, *flag, value, error)
                         : error_set(error, ERROR_INPUT, "-%c needs a value", *flag);
        }
        if (!read_flag(options, *flag, "", error))
            return false;
    }
    return true;
}

static bool read_destination(struct ssh_options *options, const char *destination, struct error *error)
{
    const char *at = strrchr(destination, '@');
    options->request.node = at ? at + 1 : destination;
    return !at || check_user(destination, (size_t)(at - destination), error);
}

bool ssh_options_read(char *const *arguments, struct ssh_options *options, struct error *error)
{
    *options = (struct ssh_options){0};
    bool flags_ended = false;
    for (; *arguments; arguments++) {
        const char *word = *arguments;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && word[0] == '-' && word[1]) {
            if (!read_flags(options, &arguments, error))
                return false;
        } else if (options->request.node) {
            break;
        } else if (!read_destination(options, word, error)) {
            return false;
        }
    }
    options->request.words = arguments;
    return true;
}
