/* What libstdc++'s ABI fixes. clang leaves some or all of the definition of std::string to the
 * library's own debug file, and then only the name says what its layout is. */
#pragma once

#define STD_STRING_PREFIX "std::__cxx11::basic_string<char,"

enum {
    STD_STRING_SIZE = 32 /* a pointer, a length, and room for a short string */
};
