// What each operation of the case file is in Weft's API.
#pragma once

#include <string>

#include "tests/numpy/case_file.hpp"

namespace weft::test {

/// Makes the call, and gives its results unevaluated.
Arrays call(const std::string& op, const Arguments& arguments);

}  // namespace weft::test
