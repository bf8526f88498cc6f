#include "ir/kernel/print.hpp"

#include <array>
#include <iterator>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weft::ir {
namespace {

template <class... Args>
void append(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  fmt::format_to(std::back_inserter(text), format, std::forward<Args>(args)...);
}

std::string print(Size size) {
  return size.bound() ? std::to_string(size.value.guess()) : fmt::format("s{}", size.argument);
}

void print_affine(std::string& text, const Value& value) {
  for (std::size_t k = 0; k < value.operands.size(); ++k) {
    append(text, "%{} * {} + ", value.operands[k], print(value.sizes[k]));
  }
  text += print(value.sizes.back());
}

void print_call(std::string& text, const Value& value) {
  // The name of each code, and the letter of what its slot counts.
  constexpr std::array<std::pair<const char*, char>, 15> codes{{{"constant", ' '},
                                                                {"number", '#'},
                                                                {"axis", 'a'},
                                                                {"affine", ' '},
                                                                {"quotient", ' '},
                                                                {"below", ' '},
                                                                {"position", ' '},
                                                                {"elementwise", ' '},
                                                                {"choose", ' '},
                                                                {"load", 'b'},
                                                                {"check", 'c'},
                                                                {"search", 'b'},
                                                                {"reduce", 'a'},
                                                                {"scan", 'a'},
                                                                {"state", 'r'}}};
  const auto [name, letter] = codes[static_cast<std::size_t>(value.code)];
  text += value.code == Code::elementwise ? info(value.op).name : name;
  if (value.folds()) append(text, " {}", name_of(value.combine));
  if (value.slot != none) append(text, " {}{}", letter, value.slot);
  for (const ValueId operand : value.operands) append(text, " %{}", operand);
  for (const Size size : value.sizes) append(text, " {}", print(size));
  if (value.folds()) append(text, " lanes={}", value.order.lanes);
  if (value.order.is_long) text += " long";
  if (value.order.tiled) text += " tiled";
  if (value.split) text += " split";
  if (value.right) text += " right";
  if (value.guard != none) append(text, " if %{}", value.guard);
}

void print_effect(std::string& text, const Effect& effect) {
  constexpr std::array actions{"store", "scatter", "pack", "compact", "carry", "record"};
  append(text, "  {}", actions[static_cast<std::size_t>(effect.action)]);
  if (effect.action == Action::scatter) append(text, " {}", name_of(effect.combine));
  if (effect.buffer != none) append(text, " b{}", effect.buffer);
  if (effect.index != none) append(text, "[%{}]", effect.index);
  append(text, " <- %{}", effect.value);
  if (effect.guard != none) append(text, " if %{}", effect.guard);
  if (effect.selection != none) append(text, " if b{}", effect.selection);
  text += '\n';
}

void print_axis(std::string& text, const Kernel& kernel, int id) {
  constexpr std::array lengths{"tiny", "small", "medium", "large"};
  const Axis& axis = kernel.axes[id];
  append(text, "  {} a{} < {} {}",
         id < kernel.grid         ? "grid"
         : id == kernel.loop_axis ? "loop"
                                  : "axis",
         id, print(axis.extent), lengths[static_cast<std::size_t>(axis.length)]);
  if (axis.parent != none) append(text, " under a{}", axis.parent);
  if (axis.limit != none) append(text, " up to %{}", axis.limit);
  if (id == kernel.loop_axis && kernel.goes_on != none) append(text, " while %{}", kernel.goes_on);
  text += axis.apart ? " apart\n" : "\n";
}

}  // namespace

std::string print(const Kernel& kernel) {
  std::string text = fmt::format("{} kernel(", kind_of(kernel));
  for (std::size_t k = 0; k < kernel.buffers.size(); ++k) {
    append(text, "b{}: {}, ", k, name_of(kernel.buffers[k]));
  }
  append(text, "{} numbers, {} checks, {} sizes)\n", kernel.numbers, kernel.checks, kernel.sizes);
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) print_axis(text, kernel, axis);
  if (kernel.action() == Action::scatter) {
    append(text, "  target {}{}\n", print(kernel.target_size), kernel.small_target ? " small" : "");
  }
  if (kernel.chunked) append(text, "  chunks of {}\n", print(kernel.chunk));
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    append(text, "  %{}: {} = ", id, value.narrow ? "narrow" : name_of(value.dtype));
    if (value.code == Code::affine) {
      print_affine(text, value);
    } else {
      print_call(text, value);
    }
    text += '\n';
  }
  for (const Effect& effect : kernel.effects) print_effect(text, effect);
  return text;
}

}  // namespace weft::ir
