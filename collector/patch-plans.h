/*
 * Runs weft-planner (see session/planner.h) once for each file, and keeps its results. Any thread
 * may ask.
 */
#pragma once

#include "privileges/credentials.h"
#include "session/planner.h"

/* It never changes, and lasts until the collector exits. */
typedef struct {
	char *path;
	int file; /* A sealed copy of the struct patch_plan, or -1 if there is nothing to patch. */
	/* The other parts of the planner's result. They are NULL if the file could not be read. */
	GVariant *notes;
	GVariant *matched;
	GVariant *near_names;
} ModulePlan;

typedef struct {
	pid_t pid;
	Credentials user;
	void (*on_delay)(void *data); /* It is called about once a second, while a plan is made. */
	void *data;
} PlanClient;

/* @options are the planner's, or NULL. */
void patch_plans_init(char **options);

/* Returns the plan for the file that the client's process has at @path. It never fails. */
const ModulePlan *patch_plans_get(const PlanClient *client, const char *path, bool is_executable);
