#include "base/asset.h"

#include <string.h>

const char *asset_find(const char *path)
{
    for (const struct asset *asset = assets; asset->path != NULL; asset++) {
        if (strcmp(asset->path, path) == 0) {
            return asset->text;
        }
    }
    return NULL;
}
