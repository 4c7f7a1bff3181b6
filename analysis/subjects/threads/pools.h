/*
 * Groups like threads into pools.
 *
 * The threads of a pool are in one process, have the same name apart from a number, and run the
 * same function. That is not always their start routine, because std::thread, Rust and many servers
 * start every thread through one function of their own. So the threads' stacks are followed inwards
 * for as long as all of them stay in the same call, and the threads part where the callees differ.
 */
#pragma once

#include "analysis/subjects/threads/survey.h"

/* @threads is an array of ThreadSurvey. It and @name are valid only during the call. */
typedef void PoolVisitor(const char *name, const GPtrArray *threads, void *data);

/* Each thread of the survey comes in exactly one pool. A main thread is a pool by itself. */
void pools_visit(const Survey *survey, PoolVisitor *visit, void *data);
