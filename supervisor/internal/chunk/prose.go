package chunk

import "strings"

// An outline holds the current heading of each level.
type outline [6]string

// enter returns the path to a new heading.
func (o *outline) enter(level int, heading string) string {
	o[level-1] = prefix(strings.Join(strings.Fields(heading), " "), maxTitleBytes/2)
	clear(o[level:])
	var path []string
	for _, heading := range o {
		if heading != "" {
			path = append(path, heading)
		}
	}
	// The nearest headings say the most.
	for len(path) > 1 && len(strings.Join(path, " > ")) > maxTitleBytes {
		path = path[1:]
	}
	return strings.Join(path, " > ")
}

// proseSections cuts at headings, with # or underlined, outside fenced code.
// A heading with nothing under it stays with the next.
func proseSections(lines []line) (sections []section) {
	var headings outline
	var title, fence string
	start, hasBody := 0, false
	for i := 0; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i].text)
		if fence != "" {
			if strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]) == "" {
				fence = ""
			}
			continue
		}
		level, heading, height := headingAt(lines, i)
		if level == 0 {
			fence, hasBody = fenceOf(text), hasBody || text != ""
			continue
		}
		if hasBody {
			sections = append(sections, section{title, lines[start:i]})
			start, hasBody = i, false
		}
		title = headings.enter(level, heading)
		i += height - 1
	}
	return append(sections, section{title, lines[start:]})
}

// headingAt returns level 0 if no heading starts at line i.
func headingAt(lines []line, i int) (level int, heading string, height int) {
	text := lines[i].text
	rest := strings.TrimLeft(text, "#")
	if level = len(text) - len(rest); level >= 1 && level <= len(outline{}) && strings.IndexAny(rest, " \t") == 0 {
		return level, strings.TrimSuffix(strings.TrimSpace(rest), " "+text[:level]), 1
	}
	if i+1 == len(lines) || !hasWord(text) || fenceOf(text) != "" || i > 0 && hasWord(lines[i-1].text) {
		return 0, "", 0
	}
	if under := strings.TrimSpace(lines[i+1].text); len(under) >= 3 && strings.Trim(under, under[:1]) == "" {
		return strings.Index("=-~^", under[:1]) + 1, text, 2
	}
	return 0, "", 0
}

// fenceOf returns the marks with which text opens a block of code, if it does.
func fenceOf(text string) string {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return ""
	}
	info := strings.TrimLeft(text, text[:1])
	if strings.Contains(info, "`") {
		return ""
	}
	return text[:len(text)-len(info)]
}
