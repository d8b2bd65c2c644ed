#include "base/digest.h"
#include "support/rows.h"

static void pieces_give_the_digest_of_fips_180(void **state)
{
    (void)state;
    char text[DIGEST_TEXT_SIZE];
    struct digest *digest = digest_new();
    digest_add(digest, span_of("a"));
    digest_add(digest, span_of("bc"));
    digest_finish(digest, text);
    assert_string_equal(text, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(pieces_give_the_digest_of_fips_180));
}
