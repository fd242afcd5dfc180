package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/cordon/cordon/supervisor/internal/jsontext"
)

// fields says how to read each key of a mapping.
type fields map[string]func(ast.Node) error

// read refuses a key that is not in f: a misspelt one would otherwise change
// what a script tests without a word. A key with no value counts as absent.
func (f fields) read(n ast.Node) error {
	keys := strings.Join(slices.Sorted(maps.Keys(f)), ", ")
	mapping, ok := n.(*ast.MappingNode)
	if !ok {
		return unexpected(n, "a mapping with keys among "+keys)
	}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken().Value
		readValue, ok := f[key]
		if !ok {
			return errorAt(pair.Key, fmt.Sprintf("unknown key %q\nhint: the keys here are %s", key, keys))
		}
		if pair.Value.Type() == ast.NullType {
			continue
		}
		if err := readValue(pair.Value); err != nil {
			return err
		}
	}
	return nil
}

func unexpected(n ast.Node, want string) error {
	switch n.Type() {
	case ast.AnchorType, ast.AliasType, ast.TagType:
		// An alias can expand a small file into a huge one.
		return errorAt(n, "YAML anchors, aliases and tags are not supported; quote text that starts with &, * or !")
	default:
		return errorAt(n, "expected "+want)
	}
}

// scalar reads any scalar as it was written, so `text: 1.10` stays "1.10".
func scalar(into *string) func(ast.Node) error {
	return func(n ast.Node) error {
		switch n := n.(type) {
		case *ast.LiteralNode:
			*into = n.Value.Value
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
			*into = n.GetToken().Value
		default:
			return unexpected(n, "text; quote it if it starts with { or [")
		}
		return nil
	}
}

func flag(into *bool) func(ast.Node) error {
	return func(n ast.Node) error {
		b, ok := n.(*ast.BoolNode)
		if !ok {
			return unexpected(n, "true or false")
		}
		*into = b.Value
		return nil
	}
}

func list[T any](into *[]T, parse func(ast.Node) (T, error)) func(ast.Node) error {
	return func(n ast.Node) error {
		seq, ok := n.(*ast.SequenceNode)
		if !ok {
			return unexpected(n, "a list")
		}
		for _, item := range seq.Values {
			v, err := parse(item)
			if err != nil {
				return err
			}
			*into = append(*into, v)
		}
		return nil
	}
}

// toJSON keeps the order of keys, as a model's own output would.
func toJSON(n ast.Node) (string, error) {
	var parts []string
	switch n := n.(type) {
	case *ast.MappingNode:
		for _, pair := range n.Values {
			value, err := toJSON(pair.Value)
			if err != nil {
				return "", err
			}
			parts = append(parts, jsontext.Encode(pair.Key.GetToken().Value)+":"+value)
		}
		return "{" + strings.Join(parts, ",") + "}", nil
	case *ast.SequenceNode:
		err := list(&parts, toJSON)(n)
		return "[" + strings.Join(parts, ",") + "]", err
	case *ast.NullNode:
		return "null", nil
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode:
		return fmt.Sprint(n.(ast.ScalarNode).GetValue()), nil
	default:
		var s string
		err := scalar(&s)(n)
		return jsontext.Encode(s), err
	}
}
