package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxTools       = 512
	maxDescription = 4 << 10
	maxSchema      = 64 << 10
	// maxName is the longest name that every provider takes.
	maxName = 64
)

// Tool is one of a server's tools.
type Tool struct {
	// Name is the model's name for it, and Remote the server's.
	Name, Remote, Description string
	Schema                    json.RawMessage
}

// Tools lists a server's tools, and names those that no model could be offered.
func (c *Client) Tools(ctx context.Context, server string) (tools []Tool, unfit []string, err error) {
	defer c.bound(ctx)()
	if offers := c.session.InitializeResult().Capabilities; offers == nil || offers.Tools == nil {
		return nil, nil, nil
	}
	taken := map[string]bool{}
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, nil, err
		}
		if len(tools)+len(unfit) == maxTools {
			return nil, nil, fmt.Errorf("it lists over %d tools", maxTools)
		}
		name, schema := modelName(server, tool.Name), objectSchema(tool)
		if schema == nil || taken[name] {
			unfit = append(unfit, name)
			continue
		}
		taken[name] = true
		tools = append(tools, Tool{name, tool.Name, fmt.Sprintf("%.*s", maxDescription, cmp.Or(tool.Description, tool.Title, tool.Name)), schema})
	}
	return tools, unfit, nil
}

// objectSchema returns nil for a schema that would make a provider refuse the whole request.
func objectSchema(tool *sdk.Tool) json.RawMessage {
	schema, _ := tool.InputSchema.(map[string]any) // The SDK decodes it so.
	if schema["type"] != "object" {
		return nil
	}
	delete(schema, "$schema")
	if schema["properties"] == nil {
		schema["properties"] = struct{}{}
	}
	encoded, err := json.Marshal(schema)
	if err != nil || len(encoded) > maxSchema {
		return nil
	}
	return encoded
}

// modelName is mcp__server__tool. A name that had to change ends in a hash, so that it stays distinct.
func modelName(server, tool string) string {
	whole := "mcp__" + server + "__" + tool
	name := strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, whole)
	if name == whole && len(name) <= maxName && tool != "" {
		return name
	}
	sum := sha256.Sum256([]byte(tool))
	return fmt.Sprintf("%.*s_%x", maxName-7, name, sum[:3])
}

// refused tells a server's verdict on one call from a broken session.
func refused(err error) (message string, ok bool) {
	reply, ok := errors.AsType[*jsonrpc.Error](err)
	// The SDK reports its transport's failures with codes just below -32000.
	if !ok || -32005 <= reply.Code && reply.Code <= -32003 {
		return "", false
	}
	return reply.Message, true
}

// render gives a result as text, and names what is not text.
func render(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.AudioContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link: %s %s]", c.Name, c.URI))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil {
				parts = append(parts, "[resource: "+r.URI+"]", cmp.Or(r.Text, leftOut(r.MIMEType, r.Blob)))
			}
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // It was decoded from JSON.
		return string(encoded)
	}
	return cmp.Or(strings.Join(parts, "\n"), "(no output)")
}

func leftOut(kind string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s left out: only text is passed on]", len(data), cmp.Or(kind, "data"))
}
