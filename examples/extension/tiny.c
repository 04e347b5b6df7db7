/* A CPython extension that embeds lazytensor: the pattern for a framework of your own.
 *
 *   cc -shared -fPIC tiny.c -o tiny.so $(python3-config --includes) \
 *     $(pkg-config --cflags --libs lazytensor)
 *   python3 -c "import tiny; x = tiny.tensor([1, 2]); print(tiny.read(x + tiny.norm(x)))"
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <lazytensor.h>

/* The framework's tensor owns one reference to a handle. */
typedef struct Tensor {
  PyObject base;
  lt_tensor *handle;
} Tensor;

static PyTypeObject *tensor_type;

static PyObject *raise_last_error(void) {
  lt_status status = lt_last_status();
  PyErr_SetString(status == LT_ERROR_MEMORY ? PyExc_MemoryError : PyExc_ValueError,
                  lt_last_error());
  return NULL;
}

/* Takes over the result of an op, which is NULL if the op failed. */
static PyObject *wrap(lt_tensor *handle) {
  if (!handle) return raise_last_error();
  Tensor *tensor = PyObject_New(Tensor, tensor_type);
  if (tensor)
    tensor->handle = handle;
  else
    lt_release(handle);
  return (PyObject *)tensor;
}

/* Borrows the handle. NULL, with an exception, for any other object. */
static lt_tensor *unwrap(PyObject *object) {
  if (Py_IS_TYPE(object, tensor_type)) return ((Tensor *)object)->handle;
  PyErr_SetString(PyExc_TypeError, "expected a tiny.Tensor");
  return NULL;
}

static void tensor_free(PyObject *self) {
  lt_release(((Tensor *)self)->handle);
  PyObject_Free(self);
  Py_DECREF(tensor_type);
}

/* Recording is quick, so it keeps the GIL. */
static PyObject *tensor_add(PyObject *a, PyObject *b) {
  return unwrap(a) && unwrap(b) ? wrap(lt_add(unwrap(a), unwrap(b))) : NULL;
}

/* A scope releases the temporaries, and one check serves the whole expression. */
static PyObject *norm(PyObject *Py_UNUSED(module), PyObject *x) {
  if (!unwrap(x)) return NULL;
  if (lt_scope_begin() != LT_OK) return raise_last_error();
  lt_tensor *squares = lt_sum(lt_square(unwrap(x)), NULL, 0, false, LT_DTYPE_DEFAULT);
  lt_tensor *result = lt_scope_keep(lt_sqrt(squares));
  lt_scope_end();
  return wrap(result);
}

static PyObject *from_list(PyObject *Py_UNUSED(module), PyObject *numbers) {
  int64_t size = PySequence_Size(numbers);
  if (size < 0) return NULL;
  float *values = PyMem_New(float, size);
  if (!values) return PyErr_NoMemory();
  for (int64_t i = 0; i < size && !PyErr_Occurred(); i++) {
    PyObject *number = PySequence_GetItem(numbers, i);
    values[i] = number ? (float)PyFloat_AsDouble(number) : 0;
    Py_XDECREF(number);
  }
  PyObject *result =
      PyErr_Occurred() ? NULL : wrap(lt_from_host(values, LT_FLOAT32, &size, 1, NULL));
  PyMem_Free(values);
  return result;
}

/* A read compiles and waits, so it lets other threads run. */
static PyObject *to_list(PyObject *Py_UNUSED(module), PyObject *x) {
  lt_tensor *handle = unwrap(x);
  if (!handle) return NULL;
  int64_t size = lt_tensor_size(handle);
  float *values = PyMem_New(float, size);
  if (!values) return PyErr_NoMemory();
  PyThreadState *state = PyEval_SaveThread();
  lt_status status = lt_to_host(handle, values, size * sizeof *values);
  PyEval_RestoreThread(state);
  PyObject *list = status == LT_OK ? PyList_New(size) : raise_last_error();
  for (int64_t i = 0; list && i < size; i++) {
    PyObject *number = PyFloat_FromDouble(values[i]);
    if (number)
      PyList_SET_ITEM(list, i, number);
    else
      Py_CLEAR(list);
  }
  PyMem_Free(values);
  return list;
}

static PyMethodDef functions[] = {
    {"tensor", from_list, METH_O, "A float32 vector of these numbers."},
    {"norm", norm, METH_O, "The length of a vector."},
    {"read", to_list, METH_O, "Computes a tensor, and lists its elements."},
    {NULL},
};

PyMODINIT_FUNC PyInit_tiny(void) {
  static PyType_Slot slots[] = {{Py_tp_dealloc, tensor_free}, {Py_nb_add, tensor_add}, {0}};
  static PyType_Spec spec = {"tiny.Tensor", sizeof(Tensor), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tiny", NULL, -1, functions};
  tensor_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return tensor_type ? PyModule_Create(&module) : NULL;
}
