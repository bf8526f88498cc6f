// Compiles and runs one kernel, which needs the headers, the library and the compiler module.
#include <iostream>

#include <weft/weft.hpp>

int main() { std::cout << (weft::array({1, 2, 3}) * 2).cumsum() << '\n'; }
