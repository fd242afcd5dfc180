package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/testscript"
)

// conforms checks each line of the last command's output against the published schema.
func conforms(ts *testscript.TestScript, negated bool, _ []string) {
	text, err := os.ReadFile("../../docs/trace.schema.json")
	ts.Check(err)
	var schema jsonschema.Schema
	ts.Check(json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(nil)
	ts.Check(err)
	for line := range bytes.SplitSeq([]byte(strings.TrimSpace(ts.ReadFile("stdout"))), []byte("\n")) {
		var event map[string]any
		ts.Check(json.Unmarshal(line, &event))
		if err := resolved.Validate(event); (err != nil) != negated {
			ts.Fatalf("%s: error %v", line, err)
		}
	}
}
