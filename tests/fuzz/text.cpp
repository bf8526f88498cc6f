#include "tests/fuzz/text.hpp"

#include <cmath>
#include <sstream>

#include <weft/elementwise.hpp>
#include <weft/io.hpp>

#include "tests/fuzz/program.hpp"

namespace weft::fuzz {
namespace {

constexpr std::int64_t most_written_out = 32;

std::string source_of(const Tensor& x, const std::filesystem::path& file) {
  if (x.size() == 0) return text("zeros(", x.shape, ", ", x.dtype, ")");
  if (x.size() > most_written_out) {
    // NumPy's files have no bfloat16.
    std::filesystem::create_directories(file.parent_path());
    save_npy(file, owned(x).astype(x.dtype == bfloat16 ? float32 : x.dtype));
    return text("load_npy(\"", file.string(), "\").astype(", x.dtype, ")");
  }
  const char* const type = oracle::is_float(x.dtype)    ? "double"
                           : oracle::is_signed(x.dtype) ? "int64_t"
                                                        : "uint64_t";
  std::string values;
  for (const Real value : x.values) values += text(values.empty() ? "" : ", ", value);
  return text("array<", type, ">({", values, "}, ", x.shape, ", ", x.dtype, ")");
}

std::string expression(const Step& step, const std::filesystem::path& file) {
  std::string result;
  for (std::size_t k = 0; k < step.code.size(); ++k) {
    if (step.code[k] == '$') {
      result += text("v", step.operands[step.code[++k] - '0']);
    } else if (step.code[k] == '@') {
      result += source_of(*step.data, file);
    } else {
      result += step.code[k];
    }
  }
  return result;
}

std::string evaluation(const Step& step) {
  std::string names;
  for (const int id : step.evaluates) names += text(names.empty() ? "v" : ", v", id);
  if (names.empty()) return {};
  if (!step.copies) return text("eval(", names, ");\n");
  return text("for (const Array& x : {", names,
              "}) read_into(x, End::", step.copies == End::front ? "front" : "back", ");\n");
}

}  // namespace

std::string source_of(DType dtype) {
  return dtype == bool_ ? "bool_" : std::string(detail::name_of(dtype));
}

std::string source_of(const Extents& extents) {
  std::string list;
  for (const std::int64_t extent : extents) list += text(list.empty() ? "" : ", ", extent);
  return text("{", list, "}");
}

std::string source_of(Real number) {
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return number < 0 ? "-INFINITY" : "INFINITY";
  if (number == 0 && std::signbit(number)) return "-0.0";
  std::ostringstream digits;
  digits.precision(20);
  digits << number;
  return digits.str();
}

std::string to_cpp(const Program& program, const std::filesystem::path& folder) {
  const std::vector<int> last = last_uses(program);
  std::string result = text("set_threads(", program.threads, ");\n");
  if (program.style == Style::compiled) result += "// under compile: see run_compiled\n";
  if (program.style == Style::mapped) result += "// under vmap: see run_on_rows\n";
  if (program.style == Style::scanned) result += "// under scan: see run_on_rows\n";
  if (program.style == Style::differentiated) result += "// under jvp: see run_differentiated\n";
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    const Step& step = program.steps[id];
    result += text("Array v", id, " = ", expression(step, folder / text("v", id, ".npy")), ";  // ",
                   step.value->dtype, " ", step.value->shape, "\n");
    std::string before, after;
    for (int old = 0; old <= id; ++old) {
      if (last[old] != id || program.steps[old].held) continue;
      const bool evaluated = std::ranges::count(step.evaluates, old) > 0;
      (evaluated ? after : before) += text("v", old, " = {}; ");
    }
    result += before.empty() ? "" : before + "\n";
    result += evaluation(step);
    result += after.empty() || id + 1 == std::ssize(program.steps) ? "" : after + "\n";
  }
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    if (program.steps[id].held) result += text("eval(v", id, ");\n");
  }
  return result;
}

}  // namespace weft::fuzz
