/* An instance's accounts share one id. In an ssh session that id stands for the account that logged in. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/hidden.h"
#include "emulator/inside/holder/login.h"

#define HOOK __attribute__((visibility("default")))

HIDES(getpwuid)
HIDES(getpwuid_r)

static const char *session_user(uid_t uid)
{
    return getenv(LOGIN_VARIABLE) != NULL && uid == getuid() ? getenv("LOGNAME") : NULL;
}

HOOK struct passwd *getpwuid(uid_t uid)
{
    const char *name = session_user(uid);
    struct passwd *entry = name != NULL ? getpwnam(name) : NULL;
    return entry != NULL && entry->pw_uid == uid ? entry : HIDDEN(getpwuid)(uid);
}

HOOK int getpwuid_r(uid_t uid, struct passwd *resultbuf, char *buffer, size_t buflen, struct passwd **result)
{
    const char *name = session_user(uid);
    if (name != NULL && getpwnam_r(name, resultbuf, buffer, buflen, result) == 0 && *result != NULL &&
        resultbuf->pw_uid == uid)
        return 0;
    return HIDDEN(getpwuid_r)(uid, resultbuf, buffer, buflen, result);
}
