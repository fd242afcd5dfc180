package credential

import (
	"encoding/json"
	"strings"
)

// json looks through a text if it is a JSON object or array, such as Terraform's state.
func (f *finder) json(key string, r role, text string) (is bool) {
	var tree any
	if start := strings.TrimSpace(text); start == "" || start[0] != '{' && start[0] != '[' || json.Unmarshal([]byte(text), &tree) != nil {
		return false
	}
	// Such files are full of ids and hashes.
	byShape := f.byShape
	f.byShape = false
	f.node(key, r, tree)
	f.byShape = byShape
	return true
}

func (f *finder) node(key string, r role, node any) {
	switch node := node.(type) {
	case string:
		before := len(f.found)
		f.value(key, r, node)
		for _, value := range f.found[before:] {
			f.jsonSpellings(value)
		}
	case []any:
		for _, item := range node {
			f.node(key, r, item)
		}
	case map[string]any:
		marked := markedSensitive(node)
		for name, child := range node {
			if attributes, is := child.(map[string]any); is && name == "attributes" {
				f.sensitiveAttributes(node["sensitive_attributes"], attributes)
			}
			role := roleWithin(key, r, name)
			if name == "value" || name == "Value" || name == "result" {
				role = max(role, marked)
			}
			f.node(name, role, child)
		}
	}
}

// jsonSpellings adds a value as the file itself may spell it.
func (f *finder) jsonSpellings(value string) {
	for _, html := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(html)
		_ = encoder.Encode(value) // A string always encodes.
		f.add(quoted.String()[1 : quoted.Len()-len("\"\n")])
	}
}

// roleWithin judges a key inside a block, such as admin in db_passwords.
func roleWithin(block string, of role, key string) role {
	r := roleOf(key)
	if of >= hints && r == silent {
		return max(hints, roleOf(block+"_"+key))
	}
	return r
}

// markedSensitive returns what an object's other members say of its value.
func markedSensitive(object map[string]any) role {
	if _, generated := object["bcrypt_hash"]; generated || object["type"] == "SecureString" {
		return password
	}
	if object["sensitive"] == true {
		return secret
	}
	for _, member := range []string{"name", "Name", "key", "Key"} {
		if name, is := object[member].(string); is {
			return roleOf(name)
		}
	}
	return describes
}

// sensitiveAttributes takes the attributes of a Terraform resource that its state lists as sensitive, each by a path of steps.
func (f *finder) sensitiveAttributes(list any, attributes map[string]any) {
	paths, _ := list.([]any)
	for _, path := range paths {
		steps, _ := path.([]any)
		// A plain parameter is listed only because its resource can hold a secret one.
		if len(steps) != 1 || attributes["type"] == "String" {
			continue
		}
		step, _ := steps[0].(map[string]any)
		if name, is := step["value"].(string); is {
			f.node("secret", secret, attributes[name])
		}
	}
}
