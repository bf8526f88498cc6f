// A function's traces at various sizes, each as a structure and a row of numbers.
#pragma once

#include <map>
#include <unordered_map>

#include "engine/export/file.hpp"
#include "runtime/cache/digest.hpp"

namespace weft::exported {

/// What the traces of one structure share.
struct Skeleton {
  Form form;                  ///< with the numbers of any of them, and no formulas
  std::vector<DType> dtypes;  ///< of the numbers
};

struct Sample {
  const Skeleton* skeleton = nullptr;  ///< null if the function threw
  std::vector<std::int64_t> numbers{};
  std::string refusal{};
  bool is_too_large = false;
};

class Samples {
 public:
  /// Traces the example at once, and passes on what that throws. It adds the constants that it
  /// meets to `contents`, and sets the number of results.
  Samples(Contents& contents, const Function& f, const Sizes& example, int place);

  const Sample& at(const Sizes& sizes);

 private:
  Sample trace_at(const Sizes& sizes);
  int constant_for(const Array& capture);

  Contents& contents_;
  const Function& f_;
  const int place_;
  std::map<Sizes, Sample> samples_;
  std::unordered_map<runtime::Digest, Skeleton> skeletons_;
  std::unordered_map<runtime::Digest, int> constants_;
  /// The first array that each constant was, which spares reading it again.
  Arrays captures_;
};

}  // namespace weft::exported
