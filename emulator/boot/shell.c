#include "emulator/boot/shell.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void shell_quote(struct text *script, const char *word)
{
    text_print(script, "'");
    for (const char *quote; (quote = strchr(word, '\'')) != NULL; word = quote + 1)
        text_print(script, "%.*s'\\''", (int)(quote - word), word);
    text_print(script, "%s'", word);
}

void shell_say(struct text *script, const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_print(script, "printf 'railyard: %%s\\n' ");
    shell_quote(script, line);
    text_print(script, "\n");
}

void shell_run(struct text *script, const char *name, const char *program)
{
    text_print(script, "program=" CLOUD_INIT_FOLDER "/scripts/%s\nprintf %%s ", name);
    shell_quote(script, program);
    text_print(script, " >$program && chmod 700 $program && $program" SHELL_KEEP_STATUS);
}
