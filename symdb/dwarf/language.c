#include "symdb/dwarf/language.h"

#include "symdb/dwarf/dwarf.h"

/* Codes that dwarf.h of elfutils 0.188 lacks. */
enum {
    LANG_CXX_17 = 0x2a,
    LANG_CXX_20 = 0x2b,
    LANG_C17 = 0x2c,
    LANG_FORTRAN_18 = 0x2d,
    LANG_ASSEMBLY = 0x31,
    LANG_CXX_23 = 0x3a,
    LANG_C23 = 0x3e
};

const struct language *unit_language(const struct dw_unit *unit)
{
    switch (unit->language) {
    case 0:
        return &UNSTATED_LANGUAGE;

    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case LANG_CXX_17:
    case LANG_CXX_20:
    case LANG_CXX_23:
        return &CXX_LANGUAGE;

    case DW_LANG_Rust:
        return &RUST_LANGUAGE;

    case DW_LANG_Go:
        return &GO_LANGUAGE;

    case DW_LANG_Mips_Assembler:
    case LANG_ASSEMBLY:
        return &ASSEMBLY_LANGUAGE;

    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANG_C17:
    case LANG_C23:
    case DW_LANG_ObjC:
        return &C_LANGUAGE;

    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANG_FORTRAN_18:
        return &FORTRAN_LANGUAGE;

    default:
        return &OTHER_LANGUAGE;
    }
}
