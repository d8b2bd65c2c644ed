#include "kafka/config/keystores.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include "base/file.h"

enum {
    STORE_BYTES_MAX = 16 << 20
};

static bool read_store(struct buffer *content, const char *key, const char *path, struct error *error)
{
    if (!file_read(content, path, STORE_BYTES_MAX, error)) {
        return error_prefix(error, "%s", key);
    }
    struct span bytes = buffer_span(content);
    return !(span_starts(bytes, "\xfe\xed\xfe\xed") || span_starts(bytes, "\xce\xce\xce\xce")) ||
           error_set(error,
                     "%s: %s is a JKS store, which only Java reads; convert it with: keytool -importkeystore "
                     "-srckeystore %s -destkeystore store.p12 -deststoretype PKCS12",
                     key, path, path);
}

static bool is_pem(const struct buffer *content)
{
    return span_contains(buffer_span(content), span_of("-----BEGIN "));
}

/* librdkafka takes trusted certificates only as PEM. */
static bool put_authorities(struct settings *settings, const char *pem_key, struct span store,
                            const char *password, struct error *error)
{
    const unsigned char *bytes = (const unsigned char *)store.data;
    PKCS12 *parsed = d2i_PKCS12(NULL, &bytes, (long)store.length);
    EVP_PKEY *key = NULL;
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    BIO *pem = BIO_new(BIO_s_mem());
    bool ok = parsed != NULL || error_set(error, "ssl.truststore.location is neither PEM nor PKCS#12");
    if (ok && PKCS12_parse(parsed, password, &key, &own, &others) != 1) {
        ok = error_set(error,
                       "ssl.truststore.password does not open the trust store, or the store is encrypted "
                       "in a way that OpenSSL has retired; keytool -exportcert -rfc gives it as PEM");
    }
    for (int i = own != NULL ? -1 : 0; ok && i < GREATER(sk_X509_num(others), 0); i++) {
        (void)PEM_write_bio_X509(pem, i < 0 ? own : sk_X509_value(others, i));
    }
    char *text = NULL;
    long length = BIO_get_mem_data(pem, &text);
    ok = ok && (length > 0 || error_set(error, "ssl.truststore.location holds no certificate")) &&
         settings_put_checked(
             settings,
             (struct setting){pem_key, arena_text(&settings->arena, (struct span){text, (size_t)length})},
             error);
    (void)BIO_free(pem);
    sk_X509_pop_free(others, X509_free);
    X509_free(own);
    EVP_PKEY_free(key);
    PKCS12_free(parsed);
    ERR_clear_error();
    return ok;
}

/* The prefix is "ssl" for the brokers' authorities, and "https" for the token server's. */
static bool translate_trust_store(struct settings *settings, const char *prefix, struct error *error)
{
    struct arena *arena = &settings->arena;
    const char *path = settings_remove(settings, arena_printf(arena, "%s.truststore.location", prefix));
    const char *password = settings_remove(settings, arena_printf(arena, "%s.truststore.password", prefix));
    (void)settings_remove(settings, arena_printf(arena, "%s.truststore.type", prefix));
    const char *location_key = arena_printf(arena, "%s.ca.location", prefix);
    const char *pem_key = arena_printf(arena, "%s.ca.pem", prefix);
    if (path == NULL || settings_get(settings, location_key) != NULL ||
        settings_get(settings, pem_key) != NULL) {
        return true;
    }
    struct buffer content = {0};
    bool ok = read_store(&content, "ssl.truststore.location", path, error);
    if (ok && is_pem(&content)) {
        settings_put(settings, location_key, path);
    } else {
        ok = ok && put_authorities(settings, pem_key, buffer_span(&content), password, error);
    }
    buffer_free(&content);
    return ok;
}

/* librdkafka reads a PKCS#12 key store itself, under Java's names. */
static bool translate_key_store(struct settings *settings, struct buffer *content, struct error *error)
{
    const char *path = settings_get(settings, "ssl.keystore.location");
    (void)settings_remove(settings, "ssl.keystore.type");
    if (path != NULL && !read_store(content, "ssl.keystore.location", path, error)) {
        return false;
    }
    if (path != NULL && is_pem(content)) {
        (void)settings_remove(settings, "ssl.keystore.location");
        (void)settings_remove(settings, "ssl.keystore.password");
        settings_put(settings, "ssl.key.location", path);
        settings_put(settings, "ssl.certificate.location", path);
    }
    return true;
}

bool keystores_translate(struct settings *settings, struct error *error)
{
    struct buffer own = {0};
    bool ok = translate_trust_store(settings, "ssl", error) &&
              (translate_trust_store(settings, "https", error) || error_prefix(error, "sasl.jaas.config")) &&
              translate_key_store(settings, &own, error);
    buffer_free(&own);
    return ok;
}
