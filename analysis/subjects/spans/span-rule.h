/* A rule says which two of the application's events make a span. It is the value of --span. */
#pragma once

#include "analysis/error.h"

typedef struct {
	char *name;
	char *begin;
	char *end;
	char *field; /* The events are paired by this field's value. If it is NULL, by their thread.
		      */
} SpanRule;

/* Parses NAME=BEGIN,END[,FIELD]. Returns NULL if it is malformed. */
SpanRule *span_rule_parse(const char *text, GError **error);
void span_rule_free(SpanRule *rule);

/* Whether one of @texts, which is NULL or NULL-terminated, is a rule called @name. */
bool span_rules_define(const char *const *texts, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpanRule, span_rule_free)
