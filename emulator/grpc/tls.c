/* Issues certificates and sets up a server with them, through OpenSSL. */
#include "emulator/grpc/tls.h"

#include <nghttp2/nghttp2.h>
#include <openssl/x509v3.h>

#define NO_EXPIRY "99991231235959Z" /* RFC 5280, section 4.1.2.5 */
#define LONG_AGO "20200101000000Z"  /* so that a client's clock does not matter */

enum {
    SERIAL_BITS = 127,
};

struct extension {
    int32_t id;
    const char *value;
};

struct party {
    EVP_PKEY *key;
    X509 *certificate;
};

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool ok = true;
    for (; ok && extensions->value; extensions++) {
        X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, extensions->id, extensions->value);
        ok = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return ok;
}

/* The name carries the serial number, so that one bundle can hold several testbeds' authorities. */
static bool name_subject(X509 *certificate, const char *name)
{
    X509_NAME *subject = X509_get_subject_name(certificate);
    BIGNUM *serial = BN_new();
    char *digits = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY)
                       ? BN_bn2hex(serial)
                       : NULL;
    const bool ok =
        digits && BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
        X509_NAME_add_entry_by_txt(subject, "OU", MBSTRING_ASC, (const uint8_t *)digits, -1, -1, 0) &&
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name, -1, -1, 0);
    OPENSSL_free(digits);
    BN_free(serial);
    return ok;
}

/* The issuer may be the subject. */
static bool certify(struct party *subject, const char *name, const struct party *issuer,
                    const struct extension *extensions)
{
    subject->key = EVP_EC_gen("P-256");
    X509 *certificate = subject->certificate = X509_new();
    return subject->key && certificate && X509_set_version(certificate, X509_VERSION_3) &&
           name_subject(certificate, name) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
           ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), LONG_AGO) &&
           ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), NO_EXPIRY) &&
           X509_set_pubkey(certificate, subject->key) &&
           add_extensions(certificate, issuer->certificate, extensions) &&
           X509_sign(certificate, issuer->key, EVP_sha256()) > 0;
}

static bool write_pem(const X509 *certificate, const EVP_PKEY *key, struct text *out)
{
    BIO *memory = BIO_new(BIO_s_mem());
    const bool ok = memory && PEM_write_bio_X509(memory, certificate) &&
                    (!key || PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL));
    if (ok) {
        char *bytes;
        const size_t length = (size_t)BIO_get_mem_data(memory, &bytes);
        text_append(out, bytes, length);
    }
    BIO_free(memory);
    return ok && !out->failed;
}

bool tls_issue(const char *names, struct text *authority, struct text *identity, struct error *error)
{
    const struct extension of_authority[] = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                             {NID_key_usage, "critical,keyCertSign"},
                                             {NID_subject_key_identifier, "hash"},
                                             {0}};
    const struct extension of_server[] = {{NID_basic_constraints, "critical,CA:FALSE"},
                                          {NID_key_usage, "critical,digitalSignature"},
                                          {NID_ext_key_usage, "serverAuth"},
                                          {NID_authority_key_identifier, "keyid"},
                                          {NID_subject_alt_name, names},
                                          {0}};
    struct party root = {0};
    struct party server = {0};
    const bool ok = certify(&root, "Railyard testbed authority", &root, of_authority) &&
                    certify(&server, "Railyard testbed", &root, of_server) &&
                    write_pem(root.certificate, NULL, authority) &&
                    write_pem(server.certificate, server.key, identity);
    EVP_PKEY_free(root.key);
    X509_free(root.certificate);
    EVP_PKEY_free(server.key);
    X509_free(server.certificate);
    return ok || error_set(error, ERROR_MACHINE, "OpenSSL cannot make a certificate for %s", names);
}

static int choose_protocol(SSL *tls, const uint8_t **chosen, uint8_t *chosen_length, const uint8_t *offered,
                           uint32_t offered_length, void *context)
{
    (void)tls;
    (void)context;
    const bool is_http2 =
        nghttp2_select_next_protocol((uint8_t **)chosen, chosen_length, offered, offered_length) == 1;
    return is_http2 ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

SSL_CTX *tls_server_context(const char *identity)
{
    BIO *memory = BIO_new_mem_buf(identity, -1);
    X509 *certificate = memory ? PEM_read_bio_X509(memory, NULL, NULL, NULL) : NULL;
    EVP_PKEY *key = certificate ? PEM_read_bio_PrivateKey(memory, NULL, NULL, NULL) : NULL;
    SSL_CTX *context = key ? SSL_CTX_new(TLS_server_method()) : NULL;
    if (context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
        SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key)) {
        SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    } else {
        SSL_CTX_free(context);
        context = NULL;
    }
    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(memory);
    return context;
}
