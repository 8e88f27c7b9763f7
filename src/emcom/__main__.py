from emcom.cli import main

main()
