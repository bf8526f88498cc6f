// What any C++ program takes to start, print and end.
#include <iostream>

int main() { std::cout << 499500 << '\n'; }
