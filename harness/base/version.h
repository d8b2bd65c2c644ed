/* The release and the commit that this binary was built from, as "0.1.0+COMMIT[-dirty]". */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

extern const char version_text[];

#endif
