#!/bin/sh
# Starts this Talkbooth kit: checks the computer and the app, installs the app for this user, and opens it.
# It uses nothing but the system's own tools. If it will not start by itself, run:  sh start.sh

kit=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 2
if [ "$(uname -s)" = Darwin ]; then
  system=darwin data="$HOME/Library/Application Support"
else
  system=linux data="${XDG_DATA_HOME:-$HOME/.local/share}"
fi
home="${TALKBOOTH_HOME:-$data/talkbooth}"
app="$home/apps/@@BUILD@@"

has() { command -v "$1" >/dev/null 2>&1; }

tell() {
  printf '%s\n' "$1"
  if [ ! -t 1 ] && has notify-send; then notify-send Talkbooth "$1" 2>/dev/null; fi
}

# There may be no terminal to read, so the message also goes to a file and to a window.
fail() {
  printf '%s\n' "$1" >&2
  note="$HOME/Talkbooth problem.txt"
  { printf '%s\n\n' "$1"; uname -srm; getconf GNU_LIBC_VERSION; } >"$note" 2>/dev/null
  if [ -t 2 ]; then exit 2; fi
  if [ "$system" = darwin ]; then open -e "$note"
  elif [ -z "$DISPLAY$WAYLAND_DISPLAY" ]; then :
  elif has zenity; then zenity --text-info --title=Talkbooth --filename="$note"
  elif has kdialog; then kdialog --title Talkbooth --textbox "$note"
  elif has xdg-open; then xdg-open "$note"
  fi >/dev/null 2>&1 &
  exit 2
}

other="Use another computer, or ask the investigator for a kit for this one."
processor=$(uname -m | sed 's/amd64/x86_64/; s/aarch64/arm64/')
[ "$system $processor" = "@@SYSTEM@@ @@PROCESSOR@@" ] ||
  fail "This kit is for @@SYSTEM@@ on @@PROCESSOR@@, and this computer is $system on $processor. $other"
if [ "$system" = linux ]; then
  version=$(getconf GNU_LIBC_VERSION 2>/dev/null | cut -d' ' -f2)
  for instruction in @@INSTRUCTIONS@@; do
    grep -qw "$instruction" /proc/cpuinfo || fail "This computer's processor lacks $instruction. $other"
  done
else
  version=$(sw_vers -productVersion)
fi
[ "$(printf '%s\n' "@@OLDEST@@" "${version:-0}" | sort -t. -k1,1n -k2,2n | head -n 1)" = "@@OLDEST@@" ] ||
  fail "This system is too old: the kit needs version @@OLDEST@@ (of glibc, on Linux), and it has ${version:-none}. $other"

# Nothing shows for some seconds, so people start it twice.
mkdir -p "$home/apps" || fail "The folder $home cannot be written. Log in to an account that has a home folder."
lock="$home/apps/installing"
if ! mkdir "$lock" 2>/dev/null && ps -p "$(cat "$lock/pid" 2>/dev/null)" -o args= 2>/dev/null | grep -q 'start\.'; then
  tell "Talkbooth is being installed already."
  exit 0
fi
echo $$ >"$lock/pid"

tell "Checking and installing Talkbooth. This can take a minute."
again="Ask the investigator for a new copy of the kit."
for part in @@PARTS@@; do
  file=${part%:*}
  [ -f "$kit/$file" ] || fail "The kit is damaged: $file is missing. $again"
  sum=$(if has sha256sum; then sha256sum; else shasum -a 256; fi <"$kit/$file")
  [ "${sum%% *}" = "${part#*:}" ] || fail "The kit is damaged: $file has changed since it was packed. $again"
done

# Installed afresh each time, so that starting the kit again repairs the app.
rm -rf "$app.new" "$app.old"
if mkdir "$app.new" && for part in @@PARTS@@; do cat "$kit/${part%:*}"; done | (cd "$app.new" && tar -xzf -); then
  cp "$kit/app/NOTICES.txt" "$kit/app/source.zip" "$app.new" 2>/dev/null
  if [ -d "$app" ]; then mv "$app" "$app.old"; fi
  mv "$app.new" "$app"
fi
rm -rf "$app.new" "$app.old" "$lock"
# On a full disk, the app that is there already can still write a return.
[ -x "$app/talkbooth/talkbooth" ] ||
  fail "The app could not be installed. It needs $((@@KILOBYTES@@ / 1000)) MB free on the drive that holds $home. Make room, and start the kit again."

"$app/talkbooth/talkbooth" station --kit "$kit" 2>"$app/errors.txt" ||
  fail "Talkbooth stopped. No session is lost. If this happens again, send this note to the investigator.
$(tail -n 1 "$app/errors.txt")"
