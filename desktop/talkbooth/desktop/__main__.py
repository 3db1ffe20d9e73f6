from talkbooth.desktop.cli import main

main()
