// GCC 12's std::filesystem::path gives out UTF-8 on Windows, but reads narrow text in the C locale, which mangles
// every letter outside ASCII. The linker sends that one conversion here instead. GCC 13 needs none of this.

#include <windows.h>

#include <cwchar>
#include <locale>

std::codecvt_base::result read_utf8(const void* facet, std::mbstate_t& state, const char* from, const char* from_end,
                                    const char*& from_next, wchar_t* to, wchar_t* to_end,
                                    wchar_t*& to_next) asm("__wrap_" NARROW_TO_WIDE);

std::codecvt_base::result read_utf8(const void* /*facet*/, std::mbstate_t& /*state*/, const char* from,
                                    const char* from_end, const char*& from_next, wchar_t* to, wchar_t* to_end,
                                    wchar_t*& to_next) {
  const int length =
      MultiByteToWideChar(CP_UTF8, 0, from, static_cast<int>(from_end - from), to, static_cast<int>(to_end - to));
  from_next = length > 0 ? from_end : from;
  to_next = to + length;
  return from_next == from_end ? std::codecvt_base::ok : std::codecvt_base::error;
}
