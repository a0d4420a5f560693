// Stops runs of the demo's model: by a timeout, and from another thread.
#include <poll.h>
#include <pthread.h>

#include "common.h"

static void run_until_stopped(sl_session* session, const sl_tensors* inputs,
                              const sl_run_options* options) {
  sl_status status;
  do {
    sl_tensors* outputs;
    status = sl_session_run(session, NULL, inputs, options, &outputs);
    sl_tensors_destroy(outputs);
  } while (status == SL_OK);
  puts(sl_status_name(status));
}

static void* cancel_soon(void* token) {
  poll(NULL, 0, 50);  // Sleeps for 50 ms.
  check(sl_cancel_token_cancel(token));
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s resnet18.onnx\n", argv[0]);
    return 2;
  }
  sl_model* model;
  sl_session* session;
  check(sl_model_load(argv[1], NULL, &model));
  check(sl_session_create(model, NULL, &session));
  static float image[kImageFloats];
  sl_tensors* inputs = demo_inputs(image);

  sl_run_options* options;
  check(sl_run_options_create(&options));
  check(sl_run_options_set_timeout(options, /*nanoseconds=*/100000));
  run_until_stopped(session, inputs, options);

  sl_cancel_token* token;
  check(sl_cancel_token_create(&token));
  check(sl_run_options_set_timeout(options, SL_NO_TIMEOUT));
  check(sl_run_options_set_cancel_token(options, token));
  pthread_t user;
  if (pthread_create(&user, NULL, cancel_soon, token) != 0) return 1;
  run_until_stopped(session, inputs, options);
  pthread_join(user, NULL);

  // A stopped run leaves the session usable.
  sl_tensors* outputs;
  puts(sl_status_name(sl_session_run(session, NULL, inputs, NULL, &outputs)));

  sl_cancel_token_destroy(token);
  sl_run_options_destroy(options);
  sl_tensors_destroy(outputs);
  sl_tensors_destroy(inputs);
  sl_session_destroy(session);
  sl_model_destroy(model);
  return 0;
}
