@echo off
rem Starts this Talkbooth kit: checks the app, installs it for this user, and opens it.
rem It uses nothing but tools that come with Windows 10 and later.
setlocal
set "kit=%~dp0."
if not defined TALKBOOTH_HOME set "TALKBOOTH_HOME=%LOCALAPPDATA%\talkbooth"
set "app=%TALKBOOTH_HOME%\apps\@@BUILD@@"

echo Checking and installing Talkbooth. This can take a minute.
if exist "%app%.new" rmdir /s /q "%app%.new"
mkdir "%app%.new" || goto no_room
type nul >"%app%.new\program.tar.gz"
for %%P in (@@PARTS@@) do for /f "tokens=1,2 delims=:" %%A in ("%%P") do call :part "%%A" %%B || goto stop
tar -xzf "%app%.new\program.tar.gz" -C "%app%.new" || goto no_room
del "%app%.new\program.tar.gz"
copy /y "%kit%\app\NOTICES.txt" "%app%.new" >nul
copy /y "%kit%\app\source.zip" "%app%.new" >nul
if exist "%app%" rmdir /s /q "%app%"
if exist "%app%" (
  echo Talkbooth is open already. Close it, and start the kit again.
  goto stop
)
move "%app%.new" "%app%" >nul || goto no_room
:open
"%app%\talkbooth\talkbooth.exe" station --kit "%kit%" && exit /b 0
echo Talkbooth stopped. No session is lost. If this happens again, send a photo of this window to the investigator.
goto stop

:part
set "file=%~1"
set "file=%file:/=\%"
certutil -hashfile "%kit%\%file%" SHA256 2>nul | findstr /i /c:%2 >nul || (
  echo The kit is damaged: %file% is missing or has changed since it was packed.
  echo Ask the investigator for a new copy of the kit.
  exit /b 2
)
copy /b /y "%app%.new\program.tar.gz" + "%kit%\%file%" "%app%.new\program.tar.gz" >nul
exit /b

:no_room
rem On a full disk, the app that is there already can still write a return.
rmdir /s /q "%app%.new" 2>nul
if exist "%app%\talkbooth\talkbooth.exe" goto open
echo The app could not be installed. It needs twice @@KILOBYTES@@ kB free on the drive that holds %app%.
:stop
pause
exit /b 2
