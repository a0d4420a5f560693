/// The C API, in C99. docs/c.md has examples.
///
/// - A function that can fail returns a status, and sl_last_error() then gives the cause. Results
///   come through the last parameters. A failure leaves them as they were, but makes a new handle
///   NULL.
/// - A NULL is SL_INVALID_ARGUMENT, except where a comment allows it. NULL options mean the
///   defaults, an empty array may be NULL, and destroying NULL does nothing.
/// - The caller destroys each handle that it gets through a pointer to non-const, in any order. A
///   result that points to const is borrowed, and lives as long as the handle that gave it.
/// - No argument is used after the call returns, but for the data of sl_tensor_borrow().
/// - Any number of threads may pass one handle as const. Otherwise, one thread uses it at a time,
///   except where a comment says so.
/// - Text is UTF-8, and ends in a zero byte.
#pragma once

#include <sanderling/export.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

// Errors

/// SL_OK, or the number of a C++ ErrorCode, which error.h describes. Later releases may add codes.
typedef int32_t sl_status;
enum {
  SL_OK = 0,
  SL_INTERNAL = 1,
  SL_FILE_ACCESS = 2,
  SL_INVALID_MODEL = 3,
  SL_UNSUPPORTED = 4,
  SL_INVALID_ARGUMENT = 5,
  SL_INVALID_FILE = 6,
  SL_UNKNOWN_SIGNATURE = 7,
  SL_UNKNOWN_NAME = 8,
  SL_MISSING_INPUT = 9,
  SL_WRONG_TYPE = 10,
  SL_WRONG_SHAPE = 11,
  SL_WRONG_BYTE_COUNT = 12,
  SL_LIMIT_EXCEEDED = 13,
  SL_OUT_OF_MEMORY = 14,
  SL_SESSION_BUSY = 15,
  SL_CANCELLED = 16,
  SL_DEADLINE_EXCEEDED = 17,
  SL_INVALID_RESIZE = 18,
  SL_NOT_ALLOCATED = 19,
  SL_UNASSIGNED_VARIABLE = 20,
  SL_OPERATOR_FAILED = 21,
  SL_OPERATOR_ABANDONED = 22,
  SL_MEMORY_LIMIT = 23,
  SL_PATH_NOT_ALLOWED = 24,
  SL_STATE_MISMATCH = 25,
  SL_NOT_FINITE = 26,
  SL_CLOSED = 27,
  SL_DEVICE_UNAVAILABLE = 28,
  SL_DEVICE_LOST = 29,
};

/// The library's version, such as "0.1.0".
SANDERLING_API const char* sl_version(void);
/// Such as "ok" or "invalid_model", or else "unknown".
SANDERLING_API const char* sl_status_name(sl_status status);
/// The message of this thread's last failure, or "". It is valid until the thread's next failure.
SANDERLING_API const char* sl_last_error(void);

// Tensors

/// Later releases may add types. An element of fewer than 8 bits lies in the low bits of a byte.
typedef int32_t sl_dtype;
enum {
  SL_FLOAT32 = 1,
  SL_FLOAT16 = 2,
  SL_BFLOAT16 = 3,
  SL_FLOAT64 = 4,
  SL_INT8 = 5,
  SL_UINT8 = 6,
  SL_INT16 = 7,
  SL_UINT16 = 8,
  SL_INT32 = 9,
  SL_UINT32 = 10,
  SL_INT64 = 11,
  SL_UINT64 = 12,
  SL_BOOL = 13,
  SL_STRING = 14,
  SL_FLOAT8_E4M3FN = 15,
  SL_FLOAT8_E4M3FNUZ = 16,
  SL_FLOAT8_E5M2 = 17,
  SL_FLOAT8_E5M2FNUZ = 18,
  SL_FLOAT8_E8M0FNU = 19,
  SL_FLOAT4_E2M1FN = 20,
  SL_INT4 = 21,
  SL_UINT4 = 22,
  SL_INT2 = 23,
  SL_UINT2 = 24,
};

/// NumPy's name for the type, such as "float32", or else "unknown".
SANDERLING_API const char* sl_dtype_name(sl_dtype dtype);

/// It never changes. Its elements are dense, and in row-major order.
typedef struct sl_tensor sl_tensor;

/// Copies `size` bytes, which must be exactly what the shape and type need. Not for strings.
SANDERLING_API sl_status sl_tensor_create(sl_dtype dtype, const int64_t* shape, int32_t rank,
                                          const void* data, int64_t size, sl_tensor** tensor);
/// The same without a copy. Each call that reads the tensor, or a list that it was put in, reads
/// `data` as it is then, so one tensor can serve every frame.
SANDERLING_API sl_status sl_tensor_borrow(sl_dtype dtype, const int64_t* shape, int32_t rank,
                                          const void* data, int64_t size, sl_tensor** tensor);
/// Copies `count` strings of any bytes. If `lengths` is NULL, each ends at its first zero byte.
SANDERLING_API sl_status sl_tensor_create_strings(const int64_t* shape, int32_t rank,
                                                  const char* const* strings,
                                                  const int64_t* lengths, int64_t count,
                                                  sl_tensor** tensor);
SANDERLING_API void sl_tensor_destroy(sl_tensor* tensor);

SANDERLING_API sl_status sl_tensor_dtype(const sl_tensor* tensor, sl_dtype* dtype);
SANDERLING_API sl_status sl_tensor_shape(const sl_tensor* tensor, const int64_t** shape,
                                         int32_t* rank);
/// `size` is in bytes. SL_WRONG_TYPE unless the elements are of type `dtype`. Not for strings.
SANDERLING_API sl_status sl_tensor_data(const sl_tensor* tensor, sl_dtype dtype, const void** data,
                                        int64_t* size);
/// An element of a string tensor. A zero byte follows its `length` bytes.
SANDERLING_API sl_status sl_tensor_string(const sl_tensor* tensor, int64_t index, const char** text,
                                          int64_t* length);

/// A list of named tensors: a run's inputs or outputs. What is borrowed from it is valid until the
/// list is changed or destroyed.
typedef struct sl_tensors sl_tensors;

SANDERLING_API sl_status sl_tensors_create(sl_tensors** tensors);
SANDERLING_API void sl_tensors_destroy(sl_tensors* tensors);
/// Appends a tensor, or replaces the one of that name. The list shares its elements, so the tensor
/// may then be destroyed.
SANDERLING_API sl_status sl_tensors_set(sl_tensors* tensors, const char* name,
                                        const sl_tensor* tensor);
SANDERLING_API sl_status sl_tensors_count(const sl_tensors* tensors, int64_t* count);
SANDERLING_API sl_status sl_tensors_at(const sl_tensors* tensors, int64_t index, const char** name,
                                       const sl_tensor** tensor);
/// SL_UNKNOWN_NAME if there is none.
SANDERLING_API sl_status sl_tensors_find(const sl_tensors* tensors, const char* name,
                                         const sl_tensor** tensor);

// Signatures

/// An entry point of a model, or the ports of a pipeline.
typedef struct sl_signature sl_signature;
/// One of its inputs or outputs.
typedef struct sl_tensor_info sl_tensor_info;

SANDERLING_API sl_status sl_signature_key(const sl_signature* signature, const char** key);
SANDERLING_API sl_status sl_signature_input_count(const sl_signature* signature, int64_t* count);
SANDERLING_API sl_status sl_signature_input(const sl_signature* signature, int64_t index,
                                            const sl_tensor_info** info);
SANDERLING_API sl_status sl_signature_output_count(const sl_signature* signature, int64_t* count);
SANDERLING_API sl_status sl_signature_output(const sl_signature* signature, int64_t index,
                                             const sl_tensor_info** info);

SANDERLING_API sl_status sl_tensor_info_name(const sl_tensor_info* info, const char** name);
SANDERLING_API sl_status sl_tensor_info_dtype(const sl_tensor_info* info, sl_dtype* dtype);
/// -1 marks a dynamic dimension, or a rank that only a run can tell.
SANDERLING_API sl_status sl_tensor_info_shape(const sl_tensor_info* info, const int64_t** shape,
                                              int32_t* rank);
/// real = scale * (stored - zero_point). There are `count` pairs: none if the tensor is not
/// quantised, one for the whole tensor, or one for each index along `axis`. If `block_size` is not
/// 0, there is one for each run of so many indices along `axis`, at every index of the other axes.
SANDERLING_API sl_status sl_tensor_info_quantization(const sl_tensor_info* info,
                                                     const float** scales,
                                                     const int32_t** zero_points, int64_t* count,
                                                     int32_t* axis, int64_t* block_size);

// Stopping

/// Times are in nanoseconds. This one never passes; other negative ones are refused.
enum { SL_NO_TIMEOUT = -1 };

/// Stops the work that was given it, with SL_CANCELLED. Once cancelled, it stays so.
typedef struct sl_cancel_token sl_cancel_token;

SANDERLING_API sl_status sl_cancel_token_create(sl_cancel_token** token);
SANDERLING_API void sl_cancel_token_destroy(sl_cancel_token* token);
/// Safe from any thread, and in a signal handler.
SANDERLING_API sl_status sl_cancel_token_cancel(const sl_cancel_token* token);

/// For a run, or an item of a pipeline.
typedef struct sl_run_options sl_run_options;

SANDERLING_API sl_status sl_run_options_create(sl_run_options** options);
SANDERLING_API void sl_run_options_destroy(sl_run_options* options);
/// Each call that is given the options ends with SL_DEADLINE_EXCEEDED after so long.
SANDERLING_API sl_status sl_run_options_set_timeout(sl_run_options* options, int64_t nanoseconds);
/// NULL means none.
SANDERLING_API sl_status sl_run_options_set_cancel_token(sl_run_options* options,
                                                         const sl_cancel_token* token);

// Models

/// Loading checks the values, which are those of LoadOptions in model.h.
typedef struct sl_load_options sl_load_options;

SANDERLING_API sl_status sl_load_options_create(sl_load_options** options);
SANDERLING_API void sl_load_options_destroy(sl_load_options* options);
/// The most threads that one run uses. 0, the default, means all.
SANDERLING_API sl_status sl_load_options_set_threads(sl_load_options* options, int32_t threads);
/// The default is "f32".
SANDERLING_API sl_status sl_load_options_set_precision(sl_load_options* options,
                                                       const char* precision);
/// The default is "cpu". docs/gpu.md describes "vulkan".
SANDERLING_API sl_status sl_load_options_set_device(sl_load_options* options, const char* device);
/// Keeps packed weights there, for later loads. "", the default, means no cache.
SANDERLING_API sl_status sl_load_options_set_cache_folder(sl_load_options* options,
                                                          const char* folder);
/// These two stop loading, as those of sl_run_options stop a run.
SANDERLING_API sl_status sl_load_options_set_timeout(sl_load_options* options, int64_t nanoseconds);
SANDERLING_API sl_status sl_load_options_set_cancel_token(sl_load_options* options,
                                                          const sl_cancel_token* token);
/// Makes the image input take RGB pixels of any size, as uint8 [batch, height, width, 3]. `resize`
/// is "stretch", "crop", "fit" or "letterbox". `mean` and `deviation` hold red, green and blue, in
/// pixel units. What is NULL comes from the model's metadata, or else is a default or a guess.
SANDERLING_API sl_status sl_load_options_set_pixel_input(sl_load_options* options,
                                                         const char* resize, const float* mean,
                                                         const float* deviation);
/// Replaces the class scores with the best `top`: "scores", float32, and "indices", int64.
SANDERLING_API sl_status sl_load_options_set_top_classes(sl_load_options* options, int32_t top);

/// A loaded and compiled model, which never changes.
typedef struct sl_model sl_model;

/// The file is mapped, so do not rewrite it in place while the model or its sessions live.
SANDERLING_API sl_status sl_model_load(const char* path, const sl_load_options* options,
                                       sl_model** model);
SANDERLING_API sl_status sl_model_load_bytes(const void* data, int64_t size,
                                             const sl_load_options* options, sl_model** model);
SANDERLING_API void sl_model_destroy(sl_model* model);

SANDERLING_API sl_status sl_model_signature_count(const sl_model* model, int64_t* count);
SANDERLING_API sl_status sl_model_signature_at(const sl_model* model, int64_t index,
                                               const sl_signature** signature);
/// A NULL or empty key means the only signature, or else "serving_default".
SANDERLING_API sl_status sl_model_find_signature(const sl_model* model, const char* key,
                                                 const sl_signature** signature);
/// The names of the classes, if the file has them.
SANDERLING_API sl_status sl_model_label_count(const sl_model* model, int64_t* count);
SANDERLING_API sl_status sl_model_label(const sl_model* model, int64_t index, const char** label);
/// What was guessed about pixels and classes, a sentence each. Show them: a wrong guess gives wrong
/// classes.
SANDERLING_API sl_status sl_model_notice_count(const sl_model* model, int64_t* count);
SANDERLING_API sl_status sl_model_notice(const sl_model* model, int64_t index, const char** notice);

// Sessions

typedef struct sl_session_options sl_session_options;

SANDERLING_API sl_status sl_session_options_create(sl_session_options** options);
SANDERLING_API void sl_session_options_destroy(sl_session_options* options);
/// The most threads that one run uses, if fewer than the model's. 0, the default, means the
/// model's.
SANDERLING_API sl_status sl_session_options_set_threads(sl_session_options* options,
                                                        int32_t threads);
/// Work that needs more working memory gets SL_MEMORY_LIMIT. 0, the default, means no limit.
SANDERLING_API sl_status sl_session_options_set_memory_limit(sl_session_options* options,
                                                             int64_t bytes);
/// The model may save and restore only files under it. With "", the default, it may use only paths
/// that are among a run's inputs.
SANDERLING_API sl_status sl_session_options_set_allowed_folder(sl_session_options* options,
                                                               const char* folder);

/// One set of variables and working memory for a model. A second thread gets SL_SESSION_BUSY. A
/// call that fails changes no variable, and leaves the session usable.
typedef struct sl_session sl_session;

SANDERLING_API sl_status sl_session_create(const sl_model* model, const sl_session_options* options,
                                           sl_session** session);
SANDERLING_API void sl_session_destroy(sl_session* session);
/// `key` is as for sl_model_find_signature(). The outputs are in the signature's order.
SANDERLING_API sl_status sl_session_run(sl_session* session, const char* key,
                                        const sl_tensors* inputs, const sl_run_options* options,
                                        sl_tensors** outputs);
/// Gives every variable the value that it has in a new session.
SANDERLING_API sl_status sl_session_reset(sl_session* session);

// Profiling. Any thread may call these, even during a run.

/// The forms of a profile, which docs/profiling.md describes.
typedef int32_t sl_report;
enum { SL_REPORT_TABLE = 1, SL_REPORT_JSON = 2, SL_REPORT_TRACE = 3, SL_REPORT_HTML = 4 };

/// Adds each run that succeeds from now on to the session's profile.
SANDERLING_API sl_status sl_session_start_profiling(sl_session* session);
SANDERLING_API sl_status sl_session_stop_profiling(sl_session* session);
SANDERLING_API sl_status sl_session_reset_profile(sl_session* session);
/// Give the text to sl_text_destroy().
SANDERLING_API sl_status sl_session_profile(const sl_session* session, sl_report report,
                                            char** text);
SANDERLING_API void sl_text_destroy(char* text);

// Pipelines. Any number of threads may use one pipeline, or one future.

/// Streams items through a graph of models. docs/pipelines.md describes its file.
typedef struct sl_pipeline sl_pipeline;
/// One item's result.
typedef struct sl_future sl_future;

/// Of the options, it uses the cache folder, timeout and token. The file sets the rest, by stage.
SANDERLING_API sl_status sl_pipeline_load(const char* path, const sl_load_options* options,
                                          sl_pipeline** pipeline);
/// Cancels the items that are unfinished.
SANDERLING_API void sl_pipeline_destroy(sl_pipeline* pipeline);
/// Its inputs and outputs, under an empty key.
SANDERLING_API sl_status sl_pipeline_signature(const sl_pipeline* pipeline,
                                               const sl_signature** signature);
/// Waits for room, and copies the inputs that are borrowed. The options cover that wait, and then
/// the item.
SANDERLING_API sl_status sl_pipeline_submit(sl_pipeline* pipeline, const sl_tensors* inputs,
                                            const sl_run_options* options, sl_future** future);

/// The item goes on.
SANDERLING_API void sl_future_destroy(sl_future* future);
/// `ready` is 1 once the item has succeeded or failed, and 0 if the time passes first.
SANDERLING_API sl_status sl_future_wait(const sl_future* future, int64_t nanoseconds,
                                        int32_t* ready);
/// Waits, and gives the item's outputs or its failure.
SANDERLING_API sl_status sl_future_get(const sl_future* future, sl_tensors** outputs);
/// Stops the item, unless it is ready.
SANDERLING_API sl_status sl_future_cancel(const sl_future* future);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif
