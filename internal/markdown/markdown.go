// Package markdown quotes users' text, so that it cannot make a link, a mention or a command.
package markdown

import (
	"regexp"
	"strings"
)

var backticks = regexp.MustCompile("`+")

// Fence returns more backticks than a text has in a row.
func Fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Code returns a text as a code span of one line.
func Code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return Fence(text, 1) + text + Fence(text, 1)
}
