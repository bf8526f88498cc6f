// Weft's side of each call in make_cases.py.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <weft/array.hpp>

namespace weft::test {

using Parameters = std::vector<int>;

Arrays call(const std::string& name, const Arrays& x, const Parameters& p);

}  // namespace weft::test
