package harmless

import (
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/tailscale/hujson"
)

// editorKeys are the harmless settings of VS Code, and then of Zed. They choose among the tools that the user has
// installed, at most. Extensions add keys under any prefix, so few of these end in a star.
var editorKeys = strings.Fields(`
	editor.tabSize editor.indentSize editor.insertSpaces editor.detectIndentation editor.rulers editor.wordWrap
	editor.wordWrapColumn editor.renderWhitespace editor.fontSize editor.fontFamily editor.lineNumbers editor.trimAutoWhitespace
	editor.formatOnSave editor.formatOnSaveMode editor.formatOnPaste editor.formatOnType editor.defaultFormatter
	editor.codeActionsOnSave editor.quickSuggestions editor.linkedEditing editor.minimap.enabled editor.inlayHints.enabled
	editor.bracketPairColorization.enabled editor.guides.* editor.tokenColorCustomizations
	files.eol files.encoding files.insertFinalNewline files.trimFinalNewlines files.trimTrailingWhitespace
	files.associations files.exclude files.watcherExclude files.readonlyInclude search.exclude search.useIgnoreFiles
	explorer.fileNesting.* explorer.compactFolders workbench.colorTheme workbench.iconTheme workbench.colorCustomizations
	cSpell.words cSpell.ignoreWords cSpell.language emmet.includeLanguages css.validate less.validate scss.validate
	css.lint.unknownAtRules eslint.validate prettier.singleQuote prettier.semi prettier.tabWidth prettier.printWidth
	javascript.preferences.importModuleSpecifier javascript.preferences.quoteStyle
	typescript.preferences.importModuleSpecifier typescript.preferences.quoteStyle python.analysis.typeCheckingMode

	tab_size hard_tabs soft_wrap preferred_line_length wrap_guides show_whitespaces file_types file_scan_exclusions
	ensure_final_newline_on_save remove_trailing_whitespace_on_save`)

// maxNesting keeps the parser's recursion short. It counts every bracket, in strings too.
const maxNesting = 10_000

// EditorSettings judges a change to an editor's settings.json.
func EditorSettings(before, after string) (why string) {
	var unlisted [2][]setting
	for i, text := range []string{before, after} {
		text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
		if strings.Trim(text, " \t\n") == "" {
			continue
		}
		// An editor ends a comment at each of these, and the parser does not.
		if strings.ContainsAny(text, "\r\u2028\u2029\x00") || strings.Count(text, "{")+strings.Count(text, "[") > maxNesting {
			return unparsed
		}
		value, err := hujson.Parse([]byte(text + "\n"))
		if err != nil {
			return unparsed
		}
		value.Minimize()
		object, ok := value.Value.(*hujson.Object)
		if !ok {
			return unparsed
		}
		unlisted[i] = unlistedMembers("", object)
	}
	return compare(unlisted[0], unlisted[1])
}

// unlistedMembers goes into the sections for one language, such as "[go]". It keeps a key that comes twice.
func unlistedMembers(prefix string, object *hujson.Object) (found []setting) {
	for _, member := range object.Members {
		literal, _ := member.Name.Value.(hujson.Literal) // A name always is one.
		name := literal.String()
		section, isObject := member.Value.Value.(*hujson.Object)
		switch {
		case prefix == "" && isObject && strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]"):
			found = append(found, unlistedMembers(name+" ", section)...)
		case !policy.MatchesGlob(editorKeys, name):
			found = append(found, setting{prefix + name, member.Value.String()})
		}
	}
	return found
}
