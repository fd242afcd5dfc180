package traces

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

var update = flag.Bool("update", false, "rewrite docs/trace.schema.json from the event types")

// schemaOf leaves objects open, since later versions may add fields.
func schemaOf(t *testing.T, of reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(of, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	var open func(*jsonschema.Schema)
	open = func(s *jsonschema.Schema) {
		if s == nil {
			return
		}
		s.AdditionalProperties = nil
		open(s.Items)
		for _, property := range s.Properties {
			open(property)
		}
	}
	open(schema)
	return schema
}

func TestSchemaFollowsTheEventTypes(t *testing.T) {
	constant := func(value any) *jsonschema.Schema { return &jsonschema.Schema{Const: &value} }
	schema := schemaOf(t, reflect.TypeFor[header]())
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "One line of a Cordon trace or ledger"
	schema.Properties["v"], schema.Properties["seq"].Minimum = constant(version), new(1.0)
	schema.Properties["prev"].Pattern = "^([0-9a-f]{64})?$"
	schema.Properties["key"] = &jsonschema.Schema{Type: "string", Pattern: "^[0-9a-f]{64}$"}
	schema.Properties["seal"] = &jsonschema.Schema{Type: "string", Pattern: "^[0-9a-f]{128}$"}
	for _, kind := range Types() {
		body, _ := decoders[kind]([]byte("{}"))
		schema.AllOf = append(schema.AllOf, &jsonschema.Schema{
			If:   &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"type": constant(kind)}},
			Then: schemaOf(t, reflect.TypeOf(body)),
		})
	}
	want, err := json.MarshalIndent(schema, "", "  ")
	const path = "../docs/trace.schema.json"
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(path, want, 0o644)
	}
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s is out of date (%v); run `go test ./traces -run Schema -update`", path, err)
	}
}
