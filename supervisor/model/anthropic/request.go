package anthropic

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/catalogue"
)

// Sizes, in tokens. The API demands a limit on output, and refuses one above the model's own.
const (
	maxOutput      = 64_000
	newModelOutput = 32_000 // every model since Claude 4 allows this
	otherOutput    = 8_192
	thinkingBudget = 8_192
)

func newParams(name string, req model.Request, fresh bool) sdk.MessageNewParams {
	entry, _ := catalogue.Lookup(provider + ":" + name)
	p := sdk.MessageNewParams{Model: name, MaxTokens: outputLimit(name, entry)}
	history := messages(req.Messages, fresh)
	markForCache(history)
	for _, m := range history {
		if m.assistant {
			p.Messages = append(p.Messages, sdk.NewAssistantMessage(m.content...))
		} else {
			p.Messages = append(p.Messages, sdk.NewUserMessage(m.content...))
		}
	}
	if entry.Reasons {
		p.Thinking = thinking(name, history)
	}
	for _, t := range req.Tools {
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: t.Name, Description: sdk.String(t.Description), InputSchema: param.Override[sdk.ToolInputSchemaParam](t.Schema),
		}})
	}
	if strings.TrimSpace(req.System) != "" {
		// This mark covers the tools too, and is shared by every run of the same agent.
		p.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	return p
}

func outputLimit(name string, entry catalogue.Entry) int64 {
	if strings.HasPrefix(name, "claude-") && !strings.HasPrefix(name, "claude-3") {
		return min(cmp.Or(entry.MaxOutput, newModelOutput), maxOutput)
	}
	return otherOutput
}

// thinking picks the form that the model accepts: a budget up to Claude 4.5, and adaptive after it.
func thinking(name string, history []message) sdk.ThinkingConfigParamUnion {
	if !regexp.MustCompile(`^claude-[a-z]+-4(-[015])?(-\d{8})?$`).MatchString(name) {
		return sdk.ThinkingConfigParamUnion{OfAdaptive: &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}}
	}
	// With a budget, a run of calls must have opened with thinking. One that another model began has none.
	opened := true
	for _, m := range slices.Backward(history) {
		first := m.content[0]
		if m.assistant {
			opened = first.OfThinking != nil || first.OfRedactedThinking != nil
		} else if first.OfToolResult == nil {
			break
		}
	}
	if !opened {
		return sdk.ThinkingConfigParamUnion{}
	}
	return sdk.ThinkingConfigParamUnion{OfEnabled: &sdk.ThinkingConfigEnabledParam{BudgetTokens: thinkingBudget}}
}

// markForCache marks the end of this request and of the one before it. The service looks
// only 20 blocks back from a mark, which one turn of parallel calls can exceed.
func markForCache(history []message) {
	marks := 0
	for _, m := range slices.Backward(history) {
		if !m.assistant && marks < 2 {
			*m.content[len(m.content)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
			marks++
		}
	}
}
