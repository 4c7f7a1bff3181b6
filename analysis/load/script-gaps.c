/* Tells the user of Python, Node.js or the JVM how to get a script's functions into the stacks. */
#include "analysis/load/gaps.h"
#include "analysis/subjects/subjects.h"
#include "analysis/symbols/names/name.h"

/* Even with frame pointers, a few samples land in stubs that have no frame. */
#define CUT_STACKS_PERCENT_MAX 10

#define UNDER_RECORD ", under 'weft record'"

/* A runtime is recognized by the function through which it runs scripts. */
static const struct {
	const char *entry;
	const char *module;
	const char *advice;
} runtimes[] = {
	{ "_PyEval_EvalFrame", NULL,
	  "the stacks lack Python's functions; run Python 3.12 or later with -X perf" UNDER_RECORD },
	{ "Builtins_", NULL,
	  "the stacks lack JavaScript's functions; run node with --perf-basic-prof "
	  "--interpreted-frames-native-stack" UNDER_RECORD },
	{ NULL, "libjvm.",
	  "the stacks lack Java's methods; run java with -XX:+PreserveFramePointer "
	  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" UNDER_RECORD
	  ", or use 'jcmd PID Compiler.perfmap' in place of the last two" },
};

typedef struct {
	bool seen[G_N_ELEMENTS(runtimes)];
	size_t stacks; /* Those with generated code. */
	size_t named;
	bool has_interpreter; /* The JVM's. */
	bool has_script;
	size_t cut; /* They end in generated code, and not because they are too deep. */
} Survey;

static bool is_generated(const Frame *frame)
{
	return frame->place.origin != CODE_NATIVE || (!frame->binary && !frame->place.function);
}

static bool is_in_runtime(const Frame *frame, size_t runtime)
{
	if (runtimes[runtime].module)
		return frame_is_in(frame, (const char *const[]){ runtimes[runtime].module, NULL });
	return frame->place.function &&
	       name_has_prefix(frame->place.function, runtimes[runtime].entry);
}

static void inspect_stack(const Stack *stack, Estimate cost G_GNUC_UNUSED, void *data)
{
	Survey *survey = data;
	bool has_generated = false, has_named = false;

	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		survey->has_interpreter |= frame->place.origin == CODE_RUNTIME &&
					   g_str_equal(frame->place.function, "Interpreter");
		survey->has_script |= frame->place.origin == CODE_SCRIPT;
		has_generated |= is_generated(frame);
		has_named |= frame->place.origin != CODE_NATIVE;
		for (size_t runtime = 0; runtime < G_N_ELEMENTS(runtimes); runtime++)
			survey->seen[runtime] |= is_in_runtime(frame, runtime);
	}
	survey->stacks += has_generated;
	survey->named += has_named;
	survey->cut += stack->truncated && stack->depth < STACK_DEPTH_MAX &&
		       is_generated(stack->frames[stack->depth - 1]);
}

void script_gaps_describe(Profile *profile)
{
	Survey survey = { 0 };
	bool has_advice = false;

	for_each_metric(metric, subjects_metrics()) {
		if (!metric->repeats_stacks)
			metric_visit_all(profile, metric, inspect_stack, &survey);
	}

	bool are_cut = survey.cut * 100 > survey.stacks * CUT_STACKS_PERCENT_MAX;

	for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
		/* Only the JVM leaves out frame pointers unless it is told otherwise. */
		if (survey.seen[i] && (!survey.named || (are_cut && runtimes[i].module))) {
			profile_note(profile, "no-script-names", false, "%s", runtimes[i].advice);
			has_advice = true;
		}
	}
	if (!has_advice && survey.has_interpreter && !survey.has_script)
		profile_note(
			profile, "no-script-names", false,
			"the JVM names only the methods that it has compiled, and shows the others "
			"as 'Interpreter'; run java with -Xcomp, or record for longer");
	if (!has_advice && survey.stacks > survey.cut && !survey.named)
		profile_note(profile, "no-script-names", false,
			     "generated code has no names; have its compiler write "
			     "/tmp/perf-PID.map" UNDER_RECORD);
}
