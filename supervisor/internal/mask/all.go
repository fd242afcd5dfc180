package mask

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// All returns a copy of value with every exported string masked, through structs, slices,
// pointers and interfaces. It goes by reflection so that a new field cannot be forgotten.
func All[T any](s *Set, value T) T {
	s.walk(reflect.ValueOf(&value).Elem())
	return value
}

// walk masks v in place, having first copied whatever v shares with the original.
func (s *Set) walk(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[string](): // a named type, such as a status, holds only Cordon's own words
		v.SetString(s.Text(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(s.literals(v.Bytes()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			s.walk(v.Field(i))
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() > reflect.Complex128: // not numbers
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			s.walk(v.Index(i))
		}
	case kind == reflect.Pointer:
		v.Set(s.clone(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(s.clone(v.Elem()))
	}
}

func (s *Set) clone(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	s.walk(clone)
	return clone
}

// literals masks each string in a JSON text, and leaves the rest as it is spelt.
func (s *Set) literals(raw []byte) (masked []byte) {
	for {
		start := bytes.IndexByte(raw, '"')
		if start < 0 {
			return append(masked, raw...)
		}
		end := start + 1
		for ; end < len(raw) && raw[end] != '"'; end++ {
			if raw[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(raw))
		masked, raw = append(append(masked, raw[:start]...), s.literal(raw[start:end])...), raw[end:]
	}
}

// literal masks one JSON string by its value, since an escape can hide a secret from a search of the bytes.
func (s *Set) literal(quoted []byte) []byte {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return []byte(s.Text(string(quoted)))
	}
	if masked := s.Text(text); masked != text {
		quoted, _ = json.Marshal(masked) // A string always marshals.
	}
	return quoted
}
