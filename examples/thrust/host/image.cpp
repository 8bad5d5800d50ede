// The header of `c_symbols("images")`.
#include <images.h>

// C++ sees the very bytes that Rust embeds, and could give them to cuLibraryLoadData.
extern "C" const unsigned char* keys_image(size_t* size) {
    *size = images_keys_fatbin_size;
    return images_keys_fatbin;
}
