#include "python/binding/convert.hpp"

NB_MODULE(_core, module) {
  using namespace weft::python;
  // An array in a global variable is still there when the interpreter ends.
  nb::set_leak_warnings(false);
  add_interpreter(module);
  add_array(module);
  add_sharing(module);
  add_functions(module);
  add_transforms(module);
}
