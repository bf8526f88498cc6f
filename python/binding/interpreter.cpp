// The GIL, Ctrl-C and exceptions.
#include <csignal>
#include <exception>

#include <weft/interpreter.hpp>

#include "python/binding/convert.hpp"

namespace weft::python {
namespace {

constinit detail::StopFlag interrupted = 0;

class Python final : public detail::Interpreter {
 public:
  void* suspend() override {
    if (PyGILState_Check() == 0) return nullptr;
    // A handler of the program's own may mean to go on, so nothing is stopped for it.
    is_stoppable =
        PyThread_get_thread_ident() == main_thread_ && get_handler_(SIGINT).is(default_handler_);
    return PyEval_SaveThread();
  }
  void resume(void* state) override { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); }

  const detail::StopFlag* watch() noexcept override {
    if (!is_stoppable) return nullptr;
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted = 1, PyErr_SetInterrupt(); };
    interrupted = 0;
    sigaction(SIGINT, &action, &pythons_);
    return &interrupted;
  }
  void unwatch() noexcept override { sigaction(SIGINT, &pythons_, nullptr); }

 private:
  static inline thread_local bool is_stoppable = false;

  const nb::object get_handler_ = nb::module_::import_("_signal").attr("getsignal");
  const nb::object default_handler_ = nb::module_::import_("_signal").attr("default_int_handler");
  const unsigned long main_thread_ = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  struct sigaction pythons_{};
};

Python* the_interpreter = nullptr;

/// The last exception that this thread passed to Python, and what it became.
thread_local std::exception_ptr last_thrown;
thread_local const PyObject* last_raised = nullptr;

const char* class_name_of(const Error& error) {
#define WEFT_CLASS(Kind) \
  if (dynamic_cast<const Kind*>(&error) != nullptr) return #Kind
  WEFT_CLASS(ShapeError);
  WEFT_CLASS(DTypeError);
  WEFT_CLASS(IndexError);
  WEFT_CLASS(LinAlgError);
  WEFT_CLASS(ValueError);
  WEFT_CLASS(MissingLibrary);
  WEFT_CLASS(TraceError);
  WEFT_CLASS(CompileError);
  WEFT_CLASS(DeviceError);
  WEFT_CLASS(OutOfMemory);
  WEFT_CLASS(IOError);
  WEFT_CLASS(InternalError);
#undef WEFT_CLASS
  return "Error";
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const detail::Interrupted&) {
  if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
} catch (const Error& error) {
  const nb::object type = nb::module_::import_("weft.errors").attr(class_name_of(error));
  const nb::object raised = type(to_python(std::string(error.what())));
  last_thrown = thrown, last_raised = raised.ptr();
  PyErr_SetObject(type.ptr(), raised.ptr());
}

}  // namespace

WithoutGil::WithoutGil() : state_(the_interpreter->suspend()) {}

WithoutGil::~WithoutGil() noexcept(false) {
  if (state_ != nullptr) the_interpreter->resume(state_);
}

void rethrow_original(const nb::python_error& error) {
  if (error.value().ptr() == last_raised &&
      error.matches(nb::module_::import_("weft.errors").attr("Error")))
    std::rethrow_exception(last_thrown);
}

void add_interpreter(nb::module_& /*module*/) {
  detail::set_interpreter(*(the_interpreter = new Python));
  nb::register_exception_translator(raise_in_python);
}

}  // namespace weft::python
