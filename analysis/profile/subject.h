/*
 * A subject is one thing that a trace is about: locks, the heap, calls or CPU samples.
 *
 * A subject decodes its own events. While an image is being read, the subject keeps what it needs
 * in image_state(). When the image ends, the subject names its stacks and merges them into its
 * profile_result(), from which it writes its own metrics, text and JSON. The rest of weft reaches a
 * subject only through this struct and the list in subjects/subjects.c.
 */
#pragma once

#include "analysis/profile/metric.h"
#include "analysis/profile/reading.h"

struct json_object;
struct JsonWriter;
struct TextWriter;

/* What "weft report NAME" prints. */
typedef struct {
	const char *name;
	const char *help;      /* Its lines have at most 69 characters. */
	const char *page_view; /* The view that the HTML page opens on. */
	const Subject *subject;
	bool omits_hosts;   /* It has no table of the subject's metrics by host. */
	bool honours_under; /* The other reports refuse --under. */
	void (*write_text)(const struct TextWriter *out, const Profile *profile);
} Report;

/* A part of the screen of weft top. writer/pane.h has the functions for writing a table. */
typedef struct {
	enum {
		PANE_ALARM,   /* It is in the overview, and gets all the rows that it needs. */
		PANE_WARNING, /* Like PANE_TABLE, but printed whole if there is no screen. */
		PANE_TABLE,   /* It is in the overview, and scrolls under its first line. */
		PANE_TEXT, /* It is not in the overview, and makes its page scroll as one text. */
	} kind;
	int position;     /* From 1 to 99. It orders the panes, and thereby the pages. */
	const char *page; /* The page that shows it besides the overview, or NULL. */
	/* @profile covers the last @span_ns. A pane that writes nothing takes no room. */
	void (*write)(const struct TextWriter *out, const Profile *profile, uint64_t span_ns);
} Pane;

/* Any member may be NULL. The hooks are listed in the order in which they are first called. */
struct Subject {
	const char *name;
	const char *title; /* The name at the start of a sentence. */
	/* Each of these three lists ends with NULL. The overview has the first of the reports. */
	const Metric *const *metrics;
	const Report *const *reports;
	/* Patterns for the codes of the notes that put only this subject's figures in doubt. */
	const char *const *own_notes;

	const Pane *panes; /* It ends with an empty entry. */

	const NamedHandler *handlers;
	const NamedClassicHandler *classic_handlers;

	/* Returns the result, for a subject that always has one. */
	void *(*new_result)(void);
	/* It is called again whenever the image turns out to have begun earlier. */
	void (*begin_image)(Image *image);
	void (*begin_epoch)(const Reading *epoch);
	/* No event that is earlier than @watermark will follow. */
	void (*release)(Image *image, uint64_t watermark);
	/* Events are missing, from some earlier moment up to @time. */
	void (*lose)(Image *image, uint64_t time);
	/* The image has no more events. This is also called for an image that is left out. */
	void (*end_image)(Image *image, uint64_t time);
	/* Moves the image's figures to the result. All stacks and modules are defined by now. */
	void (*finish_image)(Image *image, uint64_t time);
	void (*free_state)(void *state);
	/* All images with weft:* events are finished. Those with classic events are next. */
	void (*end_weft_images)(Profile *profile);
	/* All images are finished. This ranks the rows and adds the subject's notes. */
	void (*finish)(Profile *profile);
	/* Adds the notes that belong after those on what the whole trace lacks. */
	void (*add_last_notes)(Profile *profile);

	/* Writes what is so urgent that every report starts with it, such as a deadlock. */
	void (*write_alarms)(const struct TextWriter *out, const Profile *profile);
	/* Adds the keys for out->profile to @root, with null for what was not recorded. */
	void (*write_json)(struct JsonWriter *out, struct json_object *root);
	void (*free_result)(void *result);
};

#define for_each_subject(subject, list)                                                            \
	for (const Subject *const *next_##subject = (list), *subject; (subject = *next_##subject); \
	     next_##subject++)

/* Calls @hook, with the other arguments, for each of the profile's subjects that has it. */
#define subjects_call(profile, hook, ...)           \
	for_each_subject(each, (profile)->subjects) \
	each->hook ? each->hook(__VA_ARGS__) : (void)0
