# CPack runs this on the files that it is about to pack.

# Everyone must be able to read a package, whatever the umask of whoever makes it.
execute_process(COMMAND chmod -R go+rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)

# Where Debian's layout differs from a plain prefix.
set(share ${CPACK_TEMPORARY_DIRECTORY}/Unspecified/usr/share)
if(CPACK_GENERATOR STREQUAL DEB AND EXISTS ${share}/man)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    execute_process(COMMAND gzip -9n ${share}/man/man1/iotrail.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
