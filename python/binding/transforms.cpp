// The transforms, loops and export, for functions from a list of arrays to a list of arrays.
// python/weft/_transforms.py takes other structures apart.
#include <weft/interpreter.hpp>
#include "python/binding/convert.hpp"

namespace weft::python {
namespace {

using detail::Flat;

/// Numbers become weak arrays.
Arrays leaves_from(nb::handle list) {
  Arrays arrays;
  for (const nb::handle x : list) arrays.push_back(detail::as_array(operand_from(x)));
  return arrays;
}

/// It must not outlive `f`.
Function function_from(nb::handle f) {
  return [f](const Arrays& x) { return leaves_from(f(to_python(x))); };
}

nb::object pair_of(const std::pair<Arrays, Arrays>& both) {
  return nb::make_tuple(to_python(both.first), to_python(both.second));
}

Flat arguments_from(nb::handle list) {
  Flat arguments;
  for (const nb::handle x : list) arguments.leaves.push_back(operand_from(x));
  return arguments;
}

/// `f` gives a list and the number of its structure. Another thread may be tracing, so the GIL
/// goes.
nb::object call_compiled(const detail::Traces& traces, nb::handle f, nb::handle list) {
  Flat arguments = arguments_from(list), results;
  const auto trace = [f](const Flat& given) {
    const nb::gil_scoped_acquire gil;
    const nb::object made = f(to_python(given.arrays()));
    Flat flat = arguments_from(made[nb::int_(0)]);
    flat.layout = {integer_from(made[nb::int_(1)])};
    return flat;
  };
  {
    const WithoutGil unlocked;
    results = traces.call(arguments, trace);
  }
  return nb::make_tuple(to_python(results.arrays()), results.layout[0]);
}

nb::object value_and_gradients(nb::handle f, const Arrays& inputs) {
  const auto [value, gradients] = value_and_grad([&](const Arrays& x) {
    const Arrays all = function_from(f)(x);
    return std::pair(all.at(0), all);
  })(inputs);
  return pair_of({value.second, gradients});
}

Arrays mapped(nb::handle f, const Arrays& inputs, const std::vector<Axis>& in_axes,
              detail::Int out_axis) {
  const auto flat_f = [f](const Flat& x) { return detail::flat(function_from(f)(x.arrays())); };
  return detail::call_mapped(flat_f, detail::flat(inputs),
                             std::vector<std::size_t>(inputs.size(), 1), in_axes, out_axis.value)
      .arrays();
}

void export_to(const std::filesystem::path& path, nb::handle f, nb::handle leaves,
               const std::vector<std::string>& targets, nb::handle free_axes) {
  const Arrays examples = leaves_from(leaves);
  ExportOptions options{targets};
  for (const nb::handle axis : free_axes) {
    options.free_axes.push_back({from<int>(axis.attr("argument")), from<int>(axis.attr("axis")),
                                 from<std::string>(axis.attr("name")),
                                 integer_from(axis.attr("least")),
                                 integer_from(axis.attr("most"))});
  }
  // What it raises for the examples is the user's to see. At another size, it refuses that size.
  bool is_example = true;
  const auto traced = [&](const Arrays& x) {
    const nb::gil_scoped_acquire gil;
    try {
      Arrays results = function_from(f)(x);
      return is_example = false, results;
    } catch (const nb::python_error& error) {
      if (is_example || !error.matches(PyExc_Exception)) throw;
      rethrow_original(error);
      throw ValueError(nb::repr(error.value()).c_str());
    }
  };
  const WithoutGil unlocked;
  export_function(path, traced, examples, options);
}

void add_loops(nb::module_& module) {
  define(
      module, "fori_loop", +[](Operand lower, Operand upper, nb::handle body, nb::handle state) {
        const auto step = [body](const Array& i, const Arrays& x) {
          return leaves_from(body(to_python(i), to_python(x)));
        };
        return fori_loop(lower, upper, step, leaves_from(state));
      });
  define(
      module, "while_loop", +[](nb::handle test, nb::handle body, nb::handle state) {
        return while_loop([test](const Arrays& x) { return array_from(test(to_python(x))); },
                          function_from(body), leaves_from(state));
      });
  define(
      module, "scan",
      +[](nb::handle body, nb::handle carry, const Arrays& xs, Direction direction) {
        const auto step = [body](const Arrays& state, const Arrays& x) {
          const nb::object both = body(to_python(state), to_python(x));
          return std::pair(leaves_from(both[nb::int_(0)]), leaves_from(both[nb::int_(1)]));
        };
        return pair_of(scan(step, leaves_from(carry), xs, direction));
      });
  define(
      module, "cond",
      +[](Operand predicate, nb::handle if_true, nb::handle if_false, nb::handle operands) {
        return cond(predicate, function_from(if_true), function_from(if_false),
                    leaves_from(operands));
      });
  define(
      module, "associative_scan",
      +[](nb::handle combine, const Arrays& xs, Direction direction, detail::Int axis) {
        const auto join = [combine](const Arrays& a, const Arrays& b) {
          return leaves_from(combine(to_python(a), to_python(b)));
        };
        return associative_scan(join, xs, direction, axis);
      });
}

}  // namespace

void add_transforms(nb::module_& module) {
  nb::class_<detail::Traces>(module, "Traces").def(nb::init<>()).def("call", call_compiled);
  define(module, "value_and_gradients", value_and_gradients);
  define(
      module, "linearise", +[](nb::handle f, const Arrays& x) {
        const auto [values, pull_back] = detail::linearise(function_from(f), x);
        return nb::object(
            nb::make_tuple(to_python(values), nb::cpp_function([pull_back](nb::handle g) {
                             return to_python(pull_back(from<Arrays>(g)));
                           })));
      });
  define(
      module, "jvp", +[](nb::handle f, const Arrays& x, const Arrays& t) {
        return pair_of(jvp(function_from(f), x, t));
      });
  define(
      module, "jacobians", +[](bool forward, nb::handle f, const Arrays& x) {
        return detail::jacobians(forward, function_from(f), x);
      });
  define(module, "vmap", mapped);
  define(
      module, "checkpoint",
      +[](nb::handle f, nb::handle x) { return checkpoint(function_from(f))(leaves_from(x)); });
  define(
      module, "custom_vjp", +[](nb::handle f, nb::handle forward, nb::handle x) {
        const auto linearise = [forward](const Arrays& given) {
          const nb::object both = forward(to_python(given));
          return std::pair(leaves_from(both[nb::int_(0)]), nb::object(both[nb::int_(1)]));
        };
        return custom_vjp(function_from(f), linearise,
                          [](const nb::object& backward, const Arrays& g) {
                            return function_from(backward)(g);
                          })(leaves_from(x));
      });
  add_loops(module);

  define(module, "export_function", export_to);
  define(
      module, "import_function",
      +[](const std::filesystem::path& path) { return import_function(path); });
  nb::class_<ImportedFunction>(module, "ImportedFunction")
      .def_prop_ro("signature", [](const ImportedFunction& f) { return to_python(f.signature()); })
      .def("__call__", [](const ImportedFunction& f, const nb::args& given) {
        const Arrays arguments = from<Arrays>(given);
        return nb::tuple(to_python([&] {
          const WithoutGil unlocked;
          return f(arguments);
        }()));
      });
}

}  // namespace weft::python
