/* Reads OpenSSH's public key format, whose strings each follow a 32-bit length. */
#include "emulator/ibm/ssh_key.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <openssl/evp.h>

#include "emulator/core/big_endian.h"

#define SPACES " \t\r\n"

enum {
    BLOB_BYTES = 3072, /* holds OpenSSH's largest RSA key, of 16384 bits */
    LENGTH_BYTES = 4,
    ED25519_BYTES = 32,
};

struct span {
    const uint8_t *bytes;
    uint32_t length;
};

/* Takes one length-prefixed string off the front of `rest`. */
static bool take_string(struct span *rest, struct span *string)
{
    if (rest->length < LENGTH_BYTES)
        return false;
    uint32_t length = big_endian_32(rest->bytes);
    if (length > rest->length - LENGTH_BYTES)
        return false;
    *string = (struct span){rest->bytes + LENGTH_BYTES, length};
    *rest = (struct span){string->bytes + length, rest->length - LENGTH_BYTES - length};
    return true;
}

static bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && memcmp(span.bytes, text, span.length) == 0;
}

static uint32_t significant_bits(struct span number)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < number.length; i++) {
        if (bits > 0)
            bits += CHAR_BIT;
        else
            while (number.bytes[i] >> bits)
                bits++;
    }
    return bits;
}

static bool read_blob(struct span rest, struct ssh_key *key)
{
    struct span algorithm;
    struct span value;
    if (!take_string(&rest, &algorithm) || !take_string(&rest, &value))
        return false;
    if (span_is(algorithm, "ssh-ed25519") && value.length == ED25519_BYTES) {
        key->type = "ed25519";
        key->bits = ED25519_BYTES * CHAR_BIT;
        return rest.length == 0;
    }
    struct span modulus;
    if (!span_is(algorithm, "ssh-rsa") || !take_string(&rest, &modulus))
        return false;
    key->type = "rsa";
    key->bits = significant_bits(modulus);
    return rest.length == 0;
}

/* Gives the length of the blob, or 0 for what is not base64 or too long. */
static uint32_t decode(const char *base64, size_t length, uint8_t blob[BLOB_BYTES])
{
    if (length / 4 * 3 > BLOB_BYTES || length % 4 != 0)
        return 0;
    int decoded = EVP_DecodeBlock(blob, (const uint8_t *)base64, (int)length);
    if (decoded <= 0)
        return 0;
    return (uint32_t)(decoded - (base64[length - 1] == '=') - (base64[length - 2] == '='));
}

static bool take_fingerprint(struct span blob, struct ssh_key *key, struct error *error)
{
    if (!EVP_Digest(blob.bytes, blob.length, key->digest, NULL, EVP_sha256(), NULL))
        return error_set(error, ERROR_MACHINE, "OpenSSL cannot compute SHA-256");
    char base64[(SSH_KEY_DIGEST_BYTES + 2) / 3 * 4 + 1];
    EVP_EncodeBlock((uint8_t *)base64, key->digest, SSH_KEY_DIGEST_BYTES);
    base64[strcspn(base64, "=")] = '\0';
    (void)snprintf(key->fingerprint, sizeof key->fingerprint, "SHA256:%s", base64);
    return true;
}

bool ssh_key_parse(const char *text, struct ssh_key *key, struct error *error)
{
    text += strspn(text, SPACES);
    if (strncmp(text, "ssh-", strlen("ssh-")) == 0) {
        text += strcspn(text, SPACES);
        text += strspn(text, SPACES);
    }
    size_t length = strcspn(text, SPACES);
    *key = (struct ssh_key){.base64 = text, .base64_length = (uint32_t)length};

    uint8_t bytes[BLOB_BYTES];
    struct span blob = {bytes, decode(text, length, bytes)};
    if (!read_blob(blob, key))
        return error_set(error, ERROR_INPUT,
                         "not an RSA or Ed25519 public key in OpenSSH format; give the line in a .pub file");
    return take_fingerprint(blob, key, error);
}
