// The same line of output, from one kernel.
#include <iostream>

#include <weft/weft.hpp>

int main() { std::cout << weft::arange(1000).sum().item<int>() << '\n'; }
